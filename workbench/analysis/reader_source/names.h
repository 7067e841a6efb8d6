// Which names in the user's files mean the user's own declarations, and which a library's.
#pragma once

#include "places.h"

class Names : public DynamicRecursiveASTVisitor {
 public:
  explicit Names(Places& places) : places(places) { ShouldVisitTemplateInstantiations = true; }

  // Each is a list of pairs: a file, and an offset in it.
  std::vector<int> own, foreign;

  bool VisitNamedDecl(NamedDecl* node) override {
    if (isa<BaseUsingDecl, UsingDirectiveDecl>(node)) return true;
    auto* function = dyn_cast<FunctionDecl>(node);
    bool isReplacement = function && function->isThisDeclarationADefinition() &&
                         !function->isFunctionTemplateSpecialization();
    return isReplacement ? add(node->getLocation(), true) : add(node->getLocation(), node);
  }
  bool VisitUsingDecl(UsingDecl* node) override {
    for (auto* shadow : node->shadows()) add(node->getLocation(), shadow);
    return true;
  }
  bool VisitDeclRefExpr(DeclRefExpr* node) override {
    return add(node->getLocation(), node->getDecl());
  }
  bool VisitMemberExpr(MemberExpr* node) override {
    return add(node->getMemberLoc(), node->getMemberDecl());
  }
  bool VisitOverloadExpr(OverloadExpr* node) override {
    auto isOwn = [&](NamedDecl* found) { return isDeclaredByUser(found, places); };
    bool isClear = node->getNumDecls() && llvm::all_equal(llvm::map_range(node->decls(), isOwn));
    return !isClear || add(node->getNameLoc(), *node->decls_begin());
  }
  bool VisitDesignatedInitExpr(DesignatedInitExpr* node) override {
    for (auto& part : node->designators()) {
      if (part.isFieldDesignator()) add(part.getFieldLoc(), part.getFieldDecl());
    }
    return true;
  }
  bool TraverseConstructorInitializer(CXXCtorInitializer* node) override {
    add(node->getMemberLocation(), node->getAnyMember());
    return DynamicRecursiveASTVisitor::TraverseConstructorInitializer(node);
  }
  bool TraverseNestedNameSpecifierLoc(NestedNameSpecifierLoc node) override {
    if (auto space = node.getAsNamespaceAndPrefix()) add(node.getLocalBeginLoc(), space.Namespace);
    return DynamicRecursiveASTVisitor::TraverseNestedNameSpecifierLoc(node);
  }
  bool VisitTypedefTypeLoc(TypedefTypeLoc node) override {
    return add(node.getNameLoc(), node.getDecl());
  }
  bool VisitUsingTypeLoc(UsingTypeLoc node) override {
    return add(node.getNameLoc(), node.getDecl());
  }
  bool VisitTagTypeLoc(TagTypeLoc node) override { return add(node.getNameLoc(), node.getDecl()); }
  bool VisitTemplateTypeParmTypeLoc(TemplateTypeParmTypeLoc node) override {
    return add(node.getNameLoc(), true);
  }
  bool VisitTemplateSpecializationTypeLoc(TemplateSpecializationTypeLoc node) override {
    return add(node.getTemplateNameLoc(), node.getTypePtr()->getTemplateName().getAsTemplateDecl());
  }

 private:
  bool add(SourceLocation at, const Decl* meant) {
    return !meant || add(at, isDeclaredByUser(meant, places));
  }

  bool add(SourceLocation at, bool isOwn) {
    Place place = places.spelled(at);
    if (place.file >= 0 && seen.insert({place.file * 2 + isOwn, place.start}).second) {
      auto& list = isOwn ? own : foreign;
      list.insert(list.end(), {place.file, int(place.start)});
    }
    return true;
  }

  Places& places;
  llvm::DenseSet<std::pair<int, unsigned>> seen;
};
