// Where clang's locations lie in the user's files.
#pragma once

#include "clang.h"

// Bytes of one of the user's files. `file` is -1 for any other place.
struct Place {
  int file = -1;
  unsigned start = 0, end = 0;

  json::Value toJson() const { return json::Array{file, start, end}; }
};

class Places {
 public:
  Places(CompilerInstance& compiler, const std::vector<std::string>& paths)
      : sources(compiler.getSourceManager()), language(compiler.getLangOpts()) {
    for (size_t index = 0; index < paths.size(); ++index) {
      if (auto file = compiler.getFileManager().getOptionalFileRef(paths[index])) {
        numbers.try_emplace(&file->getFileEntry(), index);
      }
    }
  }

  int number(FileID id) {
    auto [known, isNew] = byId.try_emplace(id, -1);
    if (isNew) {
      auto found = numbers.find(sources.getFileEntryForID(id));
      if (found != numbers.end()) known->second = found->second;
    }
    return known->second;
  }

  bool isUsers(SourceLocation at) { return point(sources.getExpansionLoc(at)).file >= 0; }

  bool isSupport(SourceLocation at) {
    return sources.getFilename(sources.getSpellingLoc(at)).contains("cuda_compat/");
  }

  StringRef path(SourceLocation at) { return sources.getFilename(sources.getExpansionLoc(at)); }

  // In a macro's argument, or else at the macro's use.
  Place seen(SourceLocation at) { return point(sources.getFileLoc(at)); }

  // In a macro's argument, or else in its body.
  Place spelled(SourceLocation at) { return point(sources.getSpellingLoc(at)); }

  // The text that is exactly these tokens, outside the bodies of macros.
  Place exactly(SourceRange tokens) {
    if (tokens.isValid() && tokens.getBegin().isFileID() && tokens.getEnd().isFileID()) {
      Place found = characters(CharSourceRange::getCharRange(tokens));
      if (found.file >= 0) found.end += length(tokens.getEnd());
      return found;
    }
    auto range = CharSourceRange::getTokenRange(tokens);
    return characters(Lexer::makeFileCharRange(range, sources, language));
  }

  // The smallest text that holds these tokens, outside the bodies of macros.
  Place around(SourceRange tokens) {
    while (tokens.isValid() && inOneArgument(tokens.getBegin(), tokens.getEnd())) {
      tokens = spelling(tokens.getBegin(), tokens.getEnd());
    }
    return tokens.isValid() ? exactly(sources.getExpansionRange(tokens).getAsRange()) : Place{};
  }

  // The text that is exactly these tokens, which may lie in a macro's body.
  Place written(SourceRange tokens) {
    if (tokens.isInvalid()) return {};
    if (Place whole = exactly(tokens); whole.file >= 0) return whole;
    for (SourceLocation first : outwards(tokens.getBegin(), true)) {
      for (SourceLocation last : outwards(tokens.getEnd(), false)) {
        bool inOneBody =
            sources.isMacroBodyExpansion(first) && sources.isWrittenInSameFile(first, last);
        if (!inOneBody && !inOneArgument(first, last)) continue;
        if (Place found = written(spelling(first, last)); found.file >= 0) return found;
      }
    }
    return {};
  }

  Place characters(CharSourceRange range) {
    Place first = point(range.getBegin()), last = point(range.getEnd());
    if (first.file != last.file || first.start > last.start) return {};
    return {first.file, first.start, last.start};
  }

 private:
  // Nested nodes mostly end at one token.
  unsigned length(SourceLocation token) {
    auto& [at, known] = lengths[token.getRawEncoding() % lengths.size()];
    if (at != token) at = token, known = Lexer::MeasureTokenLength(token, sources, language);
    return known;
  }

  Place point(SourceLocation at) {
    if (at.isInvalid()) return {};
    auto [id, offset] = sources.getDecomposedLoc(at);
    int file = number(id);
    return file < 0 ? Place{} : Place{file, offset, offset};
  }

  SourceRange spelling(SourceLocation first, SourceLocation last) {
    return {sources.getImmediateSpellingLoc(first), sources.getImmediateSpellingLoc(last)};
  }

  bool inOneArgument(SourceLocation first, SourceLocation last) {
    SourceLocation one, other;
    return sources.isMacroArgExpansion(first, &one) && sources.isMacroArgExpansion(last, &other) &&
           one == other;
  }

  // `at`, then the use of each macro or parameter whose expansion it starts, or ends.
  SmallVector<SourceLocation> outwards(SourceLocation at, bool starts) {
    SmallVector<SourceLocation> found;
    while (at.isMacroID()) {
      found.push_back(at);
      unsigned length = Lexer::MeasureTokenLength(sources.getSpellingLoc(at), sources, language);
      if (starts ? !sources.isAtStartOfImmediateMacroExpansion(at, &at)
                 : !sources.isAtEndOfImmediateMacroExpansion(at.getLocWithOffset(length), &at)) {
        break;
      }
    }
    return found;
  }

  SourceManager& sources;
  const LangOptions& language;
  llvm::DenseMap<const FileEntry*, int> numbers;
  llvm::DenseMap<FileID, int> byId;
  std::array<std::pair<SourceLocation, unsigned>, 256> lengths;
};

// Whether the first declaration of `named`, or of its template, is in one of the user's files.
inline bool isDeclaredByUser(const Decl* named, Places& places) {
  if (auto* shadow = dyn_cast<UsingShadowDecl>(named)) named = shadow->getTargetDecl();
  if (auto* instance = dyn_cast<ClassTemplateSpecializationDecl>(named)) {
    named = instance->getSpecializedTemplate();
  } else if (auto* function = dyn_cast<FunctionDecl>(named)) {
    if (function->getBuiltinID() && function->getCanonicalDecl()->isImplicit()) return false;
    if (auto* general = function->getPrimaryTemplate()) named = general;
  }
  return places.isUsers(named->getCanonicalDecl()->getLocation());
}
