#include "ptx_parser.h"

namespace retarget {
namespace {

using namespace llvm;

class Parser {
 public:
  explicit Parser(StringRef text) : rest_(text) {}

  std::optional<std::vector<PtxStatement>> parse() {
    std::vector<PtxStatement> statements;
    while (skip_space(), !rest_.empty() && !failed_)
      if (!take(";")) statements.push_back(statement());
    if (failed_) return std::nullopt;
    return statements;
  }

 private:
  void skip_space() {
    for (rest_ = rest_.ltrim(); rest_.starts_with("//") || rest_.starts_with("/*");
         rest_ = rest_.ltrim())
      rest_ = rest_.split(rest_[1] == '/' ? "\n" : "*/").second;
  }

  bool take(StringRef symbol) {
    skip_space();
    return rest_.consume_front(symbol);
  }

  void expect(StringRef symbol) { failed_ |= !take(symbol); }

  std::string word() {
    skip_space();
    std::string text;
    while (!rest_.empty()) {
      if (rest_.consume_front("::")) {
        text += "::";
      } else if (rest_.consume_front("${")) {  // `${2:r}`, or `${:uid}` to make a label unique.
        auto [inner, after] = rest_.split('}');
        text += "$" + inner.split(':').first.str();
        rest_ = after;
      } else if (isAlnum(rest_[0]) || StringRef("_.%$").contains(rest_[0])) {
        text += rest_[0];
        rest_ = rest_.drop_front();
      } else {
        break;
      }
    }
    failed_ |= text.empty();
    return text;
  }

  PtxStatement statement() {
    PtxStatement result;
    if (take("{")) return result.kind = PtxStatement::kOpenScope, result;
    if (take("}")) return result.kind = PtxStatement::kCloseScope, result;
    if (take("@")) result.guard = simple_operand();
    result.text = word();
    if (take(":")) return result.kind = PtxStatement::kLabel, result;
    while (skip_space(), rest_.starts_with(".")) result.text += word();
    if (rest_.empty() || take(";")) return result;
    do {
      result.operands.push_back(operand());
      if (take("<")) expand_register_range(result.operands);
    } while (!failed_ && take(","));
    if (skip_space(), !rest_.empty()) expect(";");
    return result;
  }

  // `r<3>` declares r0, r1 and r2.
  void expand_register_range(std::vector<PtxOperand>& names) {
    PtxOperand stem = names.back();
    names.pop_back();
    for (uint64_t i = 0, count = std::min<uint64_t>(simple_operand().bits, 4096); i < count; i++) {
      names.push_back(stem);
      names.back().name += utostr(i);
    }
    expect(">");
  }

  PtxOperand operand() {
    PtxOperand result;
    if (take("{")) {
      result.kind = PtxOperand::kVector;
      do result.parts.push_back(simple_operand());
      while (!failed_ && take(","));
      expect("}");
    } else if (take("[")) {
      result.kind = PtxOperand::kAddress;
      result.parts.push_back(simple_operand());
      while (!failed_ && !take("]")) {
        result.parts.push_back(take(",") ? operand() : (take("+"), simple_operand()));
      }
    } else if (result = simple_operand(); result.kind == PtxOperand::kInteger) {
      result.bits = expression(result.bits, 0);
    } else if (take("|")) {
      result = {PtxOperand::kPair, "", 0, false, {result, simple_operand()}};
    }
    return result;
  }

  // The rest of a constant expression, as far as its operators bind at least as tightly as `level`.
  uint64_t expression(uint64_t left, size_t level) {
    static constexpr StringRef kLevels[] = {"|", "^", "&", "<>", "+-", "*"};
    for (;;) {
      skip_space();
      char symbol = rest_.empty() ? ';' : rest_[0];
      size_t own =
          find_if(kLevels, [&](StringRef symbols) { return symbols.contains(symbol); }) - kLevels;
      if (failed_ || own < level || own == std::size(kLevels)) return left;
      rest_ = rest_.drop_front(kLevels[own] == "<>" ? std::min<size_t>(2, rest_.size()) : 1);
      left = calculate(symbol, left, expression(constant(), own + 1));
    }
  }

  static uint64_t calculate(char symbol, uint64_t a, uint64_t b) {
    switch (symbol) {
      case '|':
        return a | b;
      case '^':
        return a ^ b;
      case '&':
        return a & b;
      case '<':
        return a << b % 64;
      case '>':
        return a >> b % 64;
      case '+':
        return a + b;
      case '-':
        return a - b;
      default:
        return a * b;
    }
  }

  uint64_t constant() {
    PtxOperand operand = simple_operand();
    failed_ |= operand.kind != PtxOperand::kInteger;
    return operand.bits;
  }

  PtxOperand simple_operand() {
    PtxOperand result;
    result.negated = take("!");
    bool minus = take("-"), inverted = take("~");
    if (take("(")) {
      uint64_t value = expression(constant(), 0);
      expect(")");
      return {PtxOperand::kInteger, "", minus ? -value : inverted ? ~value : value, false, {}};
    }
    std::string text = word();
    if (failed_ || !isDigit(text[0])) {
      failed_ |= minus || inverted;
      result.name = text;
      return result;
    }
    bool is_decimal = text.find_first_of("xXfFdD") == std::string::npos;
    if (is_decimal && toLower(text.back()) == 'e' &&
        (rest_.starts_with("-") || rest_.starts_with("+"))) {
      text += take("-") ? "-" : (take("+"), "+");
      text += word();
    }
    read_number(text, result);
    if (inverted) result.bits = ~result.bits;
    if (minus)
      result.bits = result.kind == PtxOperand::kFloat ? result.bits ^ 1ul << 63 : -result.bits;
    return result;
  }

  void read_number(StringRef text, PtxOperand& result) {
    result.kind = PtxOperand::kFloat;
    if (text.consume_front_insensitive("0f")) {
      failed_ |= text.getAsInteger(16, result.bits);
      result.bits = bit_cast<uint64_t>(double(bit_cast<float>(uint32_t(result.bits))));
    } else if (text.consume_front_insensitive("0d")) {
      failed_ |= text.getAsInteger(16, result.bits);
    } else if (!text.rtrim("uU").getAsInteger(0, result.bits)) {
      result.kind = PtxOperand::kInteger;
    } else {
      double value = 0;
      failed_ |= text.getAsDouble(value);
      result.bits = bit_cast<uint64_t>(value);
    }
  }

  StringRef rest_;
  bool failed_ = false;
};

}  // namespace

std::optional<std::vector<PtxStatement>> parse_ptx(StringRef text) {
  // Clang escapes these characters, and `$` itself.
  std::string plain;
  for (size_t i = 0; i < text.size(); i++) {
    size_t escape = text[i] == '$' && i + 1 < text.size() ? StringRef("()|$").find(text[i + 1])
                                                          : StringRef::npos;
    plain += escape == StringRef::npos ? text[i] : (i++, "{}|_"[escape]);
  }
  return Parser(plain).parse();
}

}  // namespace retarget
