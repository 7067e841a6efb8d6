// NVIDIA's intrinsics, each as the PTX that it stands for.
#include "program.h"

namespace retarget {
namespace {

struct Spelling {
  const char *pattern, *ptx;  // In `ptx`, `\1` is a part of the name and `*` all the operands.
};

// clang-format off
constexpr Spelling kSpellings[] = {
    {R"(read\.ptx\.sreg\.(.*))", R"(mov.b64 $0, %\1)"},
    {R"(shfl\.sync\.(up|down|bfly|idx)\..32)", R"(shfl.sync.\1.b32 $0, $2, $3, $4, $1)"},
    {R"(shfl\.sync\.(up|down|bfly|idx)\..32p)", R"(shfl.sync.\1.b32 $0|$1, $3, $4, $5, $2)"},
    {R"(shfl\.(up|down|bfly|idx)\..32)", R"(shfl.\1.b32 *)"},
    {R"(vote\.(all|any|uni|ballot)\.sync)", R"(vote.sync.\1 $0, $2, $1)"},
    {R"(vote\.(all|any|uni|ballot))", R"(vote.\1 *)"},
    {R"(match\.any\.sync\.i(32|64))", R"(match.any.sync.b\1 $0, $2, $1)"},
    {R"(match\.all\.sync\.i(32|64)p)", R"(match.all.sync.b\1 $0|$1, $3, $2)"},
    {R"(redux\.sync\.u(min|max))", R"(redux.sync.\1.u32 *)"},
    {R"(redux\.sync\.(add|min|max|and|or|xor))", R"(redux.sync.\1.s32 *)"},
    {R"(activemask|bar\.warp\.sync|exit|nanosleep|membar\..*)", R"(\0 *)"},
    {R"(barrier\.cta\.(sync|arrive)(\.aligned)?\.(all|count))", R"(bar.\1 *)"},
    {R"(barrier\.cta\.red\.(popc|and|or)(\.aligned)?\.(all|count))", R"(bar.red.\1 *)"},
    {R"(barrier0\.(popc|and|or))", R"(setp.ne.b32 $0, $1, 0; bar.red.\1 $0, 0, $0)"},
    {R"(isspacep\.(global|shared|local|const))", R"(\0 *)"},
    {R"(isspacep\.shared\.cluster)", "isspacep.shared *"},  // A cluster has one block.
    {R"(prmt(\..*)?|fns)", R"(\0.b32 *)"},
    {R"(mulhi\.i)", "mul.hi.s32 *"},
    {R"(mulhi\.ui)", "mul.hi.u32 *"},
    {R"(mulhi\.ll)", "mul.hi.s64 *"},
    {R"(mulhi\.ull)", "mul.hi.u64 *"},
    {R"(mul24\.i)", "mul24.lo.s32 *"},
    {R"(mul24\.ui)", "mul24.lo.u32 *"},
    {R"(sad\.i)", "sad.s32 *"},
    {R"(sad\.ui)", "sad.u32 *"},
    {R"(lohi\.i2d)", "mov.b64 $0, {$1, $2}"},
    {R"(d2i\.lo)", "mov.b64 {$0, _}, $1"},
    {R"(d2i\.hi)", "mov.b64 {_, $0}, $1"},
    {R"(sqrt\.f32)", "sqrt.rn.f32 *"},
    {R"(f2tf32\.rna)", "cvt.rna.tf32.f32 *"},
    {R"((add|mul|fma|div|rcp|sqrt|rsqrt|sin|cos|lg2|ex2)\..*)", R"(\0 *)"},
    {R"(f((min|max|abs)\..*))", R"(\1 *)"},
    {R"(floor(\.ftz)?(\.f..))", R"(cvt.rmi\1\2\2 *)"},
    {R"(ceil(\.ftz)?(\.f..))", R"(cvt.rpi\1\2\2 *)"},
    {R"(trunc(\.ftz)?(\.f..))", R"(cvt.rzi\1\2\2 *)"},
    {R"(round(\.ftz)?(\.f..))", R"(cvt.rni\1\2\2 *)"},
    {R"(saturate(\.ftz)?(\.f..))", R"(cvt.sat\1\2\2 *)"},
    {R"(atomic\.(add|and|or|xor|exch|cas|inc|dec)\.gen\.i\.(cta|sys)\.i(..)\..*)", R"(atom.\1.u\3 *)"},
    {R"(atomic\.(min|max)\.gen\.i\.(cta|sys)\.i(..)\..*)", R"(atom.\1.s\3 *)"},
    {R"(atomic\.add\.gen\.f\.(cta|sys)\.(f..)\..*)", R"(atom.add.\2 *)"},
    {R"(cp\.async\.c[ag]\.shared\.global\.([0-9]+))", R"(cp.async.shared.global [$0], [$1], \1)"},
    {R"(cp\.async\.c[ag]\.shared\.global\.([0-9]+)\.s)", R"(cp.async.shared.global [$0], [$1], \1, $2)"},
    {R"(cp\.async\.(commit|wait)\.(group|all))", R"(cp.async.\1_\2)"},
};
// clang-format on

// Names such as `f2ui.rz.ftz`.
std::optional<std::string> conversion(StringRef name) {
  static const StringMap<StringRef> kTypes = {{"f", "f32"},  {"d", "f64"},  {"h", "f16"},
                                              {"i", "s32"},  {"ui", "u32"}, {"ll", "s64"},
                                              {"ull", "u64"}};
  SmallVector<StringRef> parts;
  if (!Regex(R"(^([a-z]+)2([a-z]+)(\.r[nzmp](\.ftz)?)$)").match(name, &parts) ||
      !kTypes.contains(parts[1]) || !kTypes.contains(parts[2]))
    return std::nullopt;
  return ("cvt" + parts[3] + "." + kTypes.lookup(parts[2]) + "." + kTypes.lookup(parts[1]) + " *")
      .str();
}

std::optional<std::string> spelling(std::string name) {
  if (auto ptx = conversion(name)) return ptx;
  if (StringRef(name).ends_with(".f")) name += "32";
  if (StringRef(name).ends_with(".d")) name.replace(name.size() - 1, 1, "f64");
  for (const Spelling& known : kSpellings) {
    // The outer group pins both ends of a pattern with alternatives; the inner ones move up by one.
    SmallVector<StringRef> parts;
    if (!Regex(std::string("^(") + known.pattern + ")$").match(name, &parts)) continue;
    std::string ptx;
    for (const char* next = known.ptx; *next; next++)
      ptx += *next == '\\' ? parts[*++next - '0' + 1].str() : std::string(1, *next);
    return ptx;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> nvvm_as_ptx(StringRef name, FunctionType* type) {
  std::optional<std::string> ptx =
      name.consume_front("nvvm.") ? spelling(name.str()) : std::nullopt;
  if (ptx && ptx->back() == '*') {
    ptx->pop_back();
    unsigned count = type->getNumParams() + !type->getReturnType()->isVoidTy();
    for (unsigned i = 0; i < count; i++) *ptx += (i ? ", $" : "$") + utostr(i);
  }
  return ptx;
}

}  // namespace retarget
