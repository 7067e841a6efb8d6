// Parses one translation unit, and writes what clang knows about the user's files as JSON.
// The nodes of their tree go to OUTPUT.rows.
//
//   reader parse OUTPUT [PATH COPY]... -- COMMAND    Reads each of the user's files from its copy.
//   reader precompile OUTPUT -- COMMAND              Writes a precompiled header to OUTPUT.pch.
//
// With `-skip-function-bodies`, each `-plugin-arg-keep NAME` names a function that keeps its body.

#include "instances.h"
#include "names.h"
#include "tree.h"

namespace {

constexpr size_t kMostErrors = 2000;
constexpr unsigned kStackBytes = 512 << 20;

struct Reading {
  std::vector<std::string> paths;
  llvm::raw_fd_ostream* rows = nullptr;
  std::optional<Places> places;
  json::Array errors, warnings, entered, skipped, inputs;
};

class Errors : public DiagnosticConsumer {
 public:
  explicit Errors(Reading& reading) : reading(reading) {}

  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic& found) override {
    DiagnosticConsumer::HandleDiagnostic(level, found);
    if (level != DiagnosticsEngine::Note) {
      json::Array& list = level >= DiagnosticsEngine::Error ? reading.errors : reading.warnings;
      kept = list.size() < kMostErrors ? &list : nullptr;
      if (kept) kept->push_back(json::Array{});
    }
    if (kept) kept->back().getAsArray()->push_back(describe(found));
  }

 private:
  json::Value describe(const Diagnostic& found) {
    SmallString<256> message;
    found.FormatDiagnostic(message);
    Place seen, spelled, range;
    bool inLibrary = false;
    if (reading.places && found.getLocation().isValid()) {
      seen = reading.places->seen(found.getLocation());
      spelled = reading.places->spelled(found.getLocation());
      inLibrary = seen.file < 0;
      if (found.getNumRanges()) range = reading.places->written(found.getRange(0).getAsRange());
    }
    StringRef group = found.getDiags()->getDiagnosticIDs()->getWarningOptionForDiag(found.getID());
    return json::Array{jsonText(message), group,         inLibrary, seen.toJson(),
                       spelled.toJson(),  range.toJson()};
  }

  Reading& reading;
  json::Array* kept = nullptr;
};

// Leaves on the errors that flags have made warnings, and the warnings of a missing return.
void chooseWarnings(DiagnosticsEngine& diagnostics) {
  const DiagnosticIDs& ids = *diagnostics.getDiagnosticIDs();
  std::vector<diag::kind> all;
  DiagnosticIDs::getAllDiagnostics(diag::Flavor::WarningOrError, all);
  for (diag::kind id : all) {
    if (ids.isWarningOrExtension(id) && !ids.isDefaultMappingAsError(id))
      diagnostics.setSeverity(id, diag::Severity::Ignored, {});
  }
  diagnostics.setSeverityForGroup(diag::Flavor::WarningOrError, "return-type",
                                  diag::Severity::Warning);
  diagnostics.setIgnoreAllWarnings(false);
  diagnostics.setWarningsAsErrors(false);
}

class Files : public PPCallbacks {
 public:
  Files(Reading& reading, SourceManager& sources) : reading(reading), sources(sources) {}

  void LexedFileChanged(FileID id, LexedFileChangeReason reason, SrcMgr::CharacteristicKind, FileID,
                        SourceLocation) override {
    if (reason != LexedFileChangeReason::EnterFile) return;
    if (int number = reading.places->number(id); number >= 0) {
      reading.entered.push_back(number);
    } else if (auto file = sources.getFileEntryRefForID(id)) {
      reading.inputs.push_back(jsonText(file->getName()));
    }
  }

  void SourceRangeSkipped(SourceRange range, SourceLocation) override {
    Place place = reading.places->characters(CharSourceRange::getCharRange(range));
    if (place.file >= 0) reading.skipped.push_back(place.toJson());
  }

 private:
  Reading& reading;
  SourceManager& sources;
};

class Writer : public SpareStandardInstances {
 public:
  Writer(Reading& reading, json::OStream& out, ArrayRef<std::string> kept)
      : reading(reading), out(out), kept(kept) {}

  // The kept functions may instantiate any template. Overloads are resolved anew for each side in
  // a function that is for both.
  bool shouldSkipFunctionBody(Decl* node) override {
    auto* function = node->getAsFunction();
    if (kept.empty() || !function) return true;
    bool isForBoth = function->hasAttr<CUDAHostAttr>() && function->hasAttr<CUDADeviceAttr>();
    return !isForBoth && !function->isTemplated() && function->getIdentifier() &&
           !llvm::is_contained(kept, function->getName());
  }

  void HandleTranslationUnit(ASTContext& context) override {
    Tree tree(context, *reading.places);
    Names names(*reading.places);
    auto declarations = context.getTranslationUnitDecl()->noload_decls();
    for (Decl* top : llvm::to_vector(declarations)) {
      if (!top->isImplicit() && reading.places->isUsers(top->getLocation())) {
        tree.add(top);
        names.TraverseDecl(top);
      }
    }
    tree.write(out, *reading.rows);
    out.attribute("own", json::Array(names.own));
    out.attribute("foreign", json::Array(names.foreign));
  }

 private:
  Reading& reading;
  json::OStream& out;
  ArrayRef<std::string> kept;
};

// Each parse would otherwise load every function of the header, for diagnostics that it drops.
class ForgetDeferredChecks : public SemaConsumer {
  void InitializeSema(Sema& found) override { sema = &found; }
  void HandleTranslationUnit(ASTContext&) override {
    sema->DeclsToCheckForDeferredDiags.clear();
    auto& unused = sema->UnusedFileScopedDecls;
    unused.erase(unused.begin(nullptr, true), unused.end());
    sema->UnusedLocalTypedefNameCandidates.clear();
  }

  Sema* sema = nullptr;
};

void watch(CompilerInstance& compiler, Reading& reading) {
  reading.places.emplace(compiler, reading.paths);
  compiler.getPreprocessor().addPPCallbacks(
      std::make_unique<Files>(reading, compiler.getSourceManager()));
}

class Parse : public ASTFrontendAction {
 public:
  Parse(Reading& reading, json::OStream& out) : reading(reading), out(out) {}

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler, StringRef) override {
    watch(compiler, reading);
    return std::make_unique<Writer>(reading, out, compiler.getFrontendOpts().PluginArgs["keep"]);
  }

 private:
  Reading& reading;
  json::OStream& out;
};

class Precompile : public GeneratePCHAction {
 public:
  explicit Precompile(Reading& reading) : reading(reading) {}

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler,
                                                 StringRef file) override {
    watch(compiler, reading);
    std::vector<std::unique_ptr<ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<ForgetDeferredChecks>());
    consumers.push_back(GeneratePCHAction::CreateASTConsumer(compiler, file));
    if (!consumers.back()) return nullptr;
    return std::make_unique<MultiplexConsumer>(std::move(consumers));
  }

 private:
  Reading& reading;
};

int run(ArrayRef<const char*> arguments) {
  auto files = arguments.drop_front(3).take_until([](StringRef word) { return word == "--"; });
  std::shared_ptr invocation = createInvocation(arguments.drop_front(4 + files.size()));
  if (!invocation) return 1;
  Reading reading;
  PreprocessorOptions& preprocessor = invocation->getPreprocessorOpts();
  for (size_t at = 0; at + 1 < files.size(); at += 2) {
    auto copy = llvm::MemoryBuffer::getFile(files[at + 1]);
    if (!copy) return 1;
    reading.paths.push_back(files[at]);
    preprocessor.addRemappedFile(files[at], copy->release());
  }
  // The cache's key stands for all that clang would validate.
  preprocessor.DisablePCHOrModuleValidation = DisableValidationForModuleKind::All;
  invocation->getFrontendOpts().OutputFile = std::string(arguments[2]) + ".pch";
  invocation->getDiagnosticOpts().ShowCarets = false;

  auto& compiler = *new CompilerInstance(invocation);  // Freeing it would only take time.
  compiler.createVirtualFileSystem();
  compiler.createDiagnostics(new Errors(reading));
  compiler.getDiagnostics().setFatalsAsError(true);  // Go on past a header that is missing.
  chooseWarnings(compiler.getDiagnostics());

  std::error_code failure;
  llvm::raw_fd_ostream file(arguments[2], failure);
  if (failure) return 1;
  llvm::raw_fd_ostream rows(std::string(arguments[2]) + ".rows", failure);
  if (failure) return 1;
  reading.rows = &rows;
  json::OStream out(file);
  out.object([&] {
    if (StringRef(arguments[1]) == "precompile") {
      compiler.ExecuteAction(*new Precompile(reading));
    } else {
      compiler.ExecuteAction(*new Parse(reading, out));
    }
    out.attribute("errors", std::move(reading.errors));
    out.attribute("warnings", std::move(reading.warnings));
    out.attribute("entered", std::move(reading.entered));
    out.attribute("skipped", std::move(reading.skipped));
    out.attribute("inputs", std::move(reading.inputs));
  });
  return 0;
}

}  // namespace

int main(int count, const char** words) {
  int status = 1;
  llvm::thread(std::optional(kStackBytes), [&] { status = run({words, size_t(count)}); }).join();
  _Exit(status);
}
