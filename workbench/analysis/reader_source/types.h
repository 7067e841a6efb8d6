// The table of types. Each row follows the rows that it refers to.
#pragma once

#include "places.h"

inline std::string plainName(const NamedDecl* named) {
  if (auto* tag = dyn_cast<TagDecl>(named); tag && tag->getTypedefNameForAnonDecl()) {
    named = tag->getTypedefNameForAnonDecl();
  }
  if (auto* constructor = dyn_cast<CXXConstructorDecl>(named)) named = constructor->getParent();
  return named->getIdentifier() ? named->getName().str() : named->getNameAsString();
}

// The namespaces and classes around a declaration, without their template arguments.
inline std::string scopeName(const Decl* inner) {
  std::string scope;
  for (auto* outer = inner->getDeclContext(); outer; outer = outer->getParent()) {
    auto* space = dyn_cast<NamespaceDecl>(outer);
    if (space ? space->isInline() || space->isAnonymousNamespace() : !isa<TagDecl>(outer)) continue;
    scope = plainName(cast<NamedDecl>(outer)) + (scope.empty() ? "" : "::") + scope;
  }
  return scope;
}

class Types {
 public:
  // `declaration` gives the number by which the tree will know a class of the user's.
  Types(ASTContext& context, std::function<int(const TagDecl*)> declaration)
      : context(context), declaration(std::move(declaration)) {}

  json::Array rows;

  int number(QualType type) {
    if (type.isNull()) return -1;
    if (auto known = numbers.find(type); known != numbers.end()) return known->second;
    json::Array row = describe(type);
    rows.push_back(std::move(row));
    return numbers[type] = rows.size() - 1;
  }

 private:
  json::Array describe(QualType type) {
    QualType plain = type.getCanonicalType().getUnqualifiedType();
    std::string name, scope;
    int element = -1, declared = -1;
    uint64_t count = 0, size = 0, alignment = 0;
    json::Array arguments;
    if (auto* tag = plain->getAsTagDecl()) {
      name = plainName(tag), scope = scopeName(tag), declared = declaration(tag);
      if (auto* instance = dyn_cast<ClassTemplateSpecializationDecl>(tag)) {
        addArguments(instance->getTemplateArgs().asArray(), arguments);
      } else if (auto* values = dyn_cast<EnumDecl>(tag); values && values->isComplete()) {
        if (int stored = number(values->getIntegerType()); stored >= 0) arguments.push_back(stored);
      }
    } else if (auto* array = context.getAsArrayType(type)) {
      element = number(array->getElementType());
      if (auto* sized = dyn_cast<ConstantArrayType>(array)) count = sized->getZExtSize();
    } else if (plain->isPointerType() || plain->isReferenceType()) {
      element = number(type->getPointeeType());
      name = plain->isPointerType() ? "*" : plain->isRValueReferenceType() ? "&&" : "&";
    } else if (plain->isBuiltinType()) {
      name = plain.getAsString(context.getPrintingPolicy());
    }
    if (hasLayout(plain)) {
      TypeInfoChars layout = context.getTypeInfoInChars(type);
      size = layout.Width.getQuantity(), alignment = layout.Align.getQuantity();
    }
    return json::Array{kind(plain),
                       name,
                       scope,
                       size,
                       alignment,
                       element,
                       count,
                       declared,
                       aliases(type),
                       std::move(arguments),
                       type.isConstQualified(),
                       type.isVolatileQualified()};
  }

  // A type is its number, and a value a list of itself.
  void addArguments(ArrayRef<TemplateArgument> arguments, json::Array& found) {
    for (const TemplateArgument& argument : arguments) {
      if (argument.getKind() == TemplateArgument::Type) {
        found.push_back(number(argument.getAsType()));
      } else if (argument.getKind() == TemplateArgument::Integral) {
        found.push_back(json::Array{argument.getAsIntegral().tryExtValue().value_or(0)});
      } else if (argument.getKind() == TemplateArgument::Pack) {
        addArguments(argument.pack_elements(), found);
      }
    }
  }

  static json::Array aliases(QualType type) {
    json::Array names;
    while (auto* alias = type->getAs<TypedefType>()) {
      names.push_back(alias->getDecl()->getName());
      type = alias->desugar();
    }
    return names;
  }

  bool hasLayout(QualType type) {
    if (type->isDependentType() || type->isUndeducedType() || type->containsErrors() ||
        type->isIncompleteType() || type->isPlaceholderType() || !type->isConstantSizeType()) {
      return false;
    }
    type = context.getBaseElementType(type);
    auto* tag = type->getAsTagDecl();
    return tag ? !tag->isInvalidDecl() : type->isScalarType() || type->isVectorType();
  }

  static StringRef kind(QualType type) {
    if (type->isDependentType()) return "dependent";
    if (type->isBooleanType()) return "bool";
    if (type->isEnumeralType()) return "enum";
    if (type->isUnsignedIntegerType()) return "unsigned";
    if (type->isIntegerType()) return "signed";
    if (type->isRealFloatingType()) return "float";
    if (type->isPointerType()) return "pointer";
    if (type->isReferenceType()) return "reference";
    if (type->isArrayType()) return "array";
    if (type->isUnionType()) return "union";
    return type->isRecordType() ? "class" : "other";
  }

  ASTContext& context;
  std::function<int(const TagDecl*)> declaration;
  llvm::DenseMap<QualType, int> numbers;
};
