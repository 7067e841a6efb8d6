// The tree of the user's files, as rows in which each node follows its parent.
// `workbench/analysis/nodes.py` says what the fields and flags mean.
#pragma once

#include "types.h"

// clang-format off
#define FLAGS(X)                                                                                 \
  X(instance) X(dependent) X(library) X(support) X(global) X(device) X(host) X(shared)           \
  X(constant) X(static) X(extern) X(local) X(constexpr) X(defined) X(specialized) X(member)      \
  X(friend) X(implicit) X(invalid) X(macro) X(virtual) X(defaulted) X(arrow) X(postfix)          \
  X(braces) X(elided)
// clang-format on

enum FlagBit {
#define BIT(name) name##Bit,
  FLAGS(BIT)
};
#define FLAG(name, condition) (unsigned(bool(condition)) << name##Bit)

class Tree {
 public:
  Tree(ASTContext& context, Places& places)
      : context(context), places(places), types(context, [this](const TagDecl* tag) {
          return this->places.isUsers(tag->getLocation()) ? refer(tag) : -1;
        }) {}

  void add(const Decl* top) { declaration(top, -1, ""); }

  // The rows go to `binary`, and the tables that they refer to into `out`.
  void write(json::OStream& out, raw_ostream& binary) {
    // What the user's code refers to may refer to more.
    for (size_t next = 0; next < referred.size(); ++next) add(referred[next]);
    std::vector<int> ends(rows.size());
    for (int at = rows.size() - 1; at >= 0; --at) {
      ends[at] = std::max(ends[at], at + 1);
      if (int parent = rows[at].parent; parent >= 0)
        ends[parent] = std::max(ends[parent], ends[at]);
    }
    out.attributeArray("values", [&] {
      int count = 0;
      for (const auto& [row, end] : llvm::zip(rows, ends)) {
        if (row.value) out.rawValue([&](raw_ostream& raw) { raw << *row.value; });
        write(row, row.value ? count++ : -1, end, binary);
      }
    });
    out.attributeArray("referred", [&] {
      for (const Decl* found : referred) out.value(rowOf.lookup_or(found, -1));
    });
    out.attributeArray("texts", [&] {
      for (StringRef found : texts) out.value(jsonText(found));
    });
    out.attribute("types", std::move(types.rows));
#define NAME(name) #name,
    out.attribute("flags", json::Array{FLAGS(NAME)});
  }

 private:
  struct Row {
    int kind, role, parent, name = 0, scope = 0, type = -1, target = -1, detail = 0;
    unsigned flags = 0;
    std::optional<llvm::APSInt> value = {};
    Place span = {}, spelled = {}, token = {};
    bool isConstant = true;
  };

  void write(const Row& row, int value, int end, raw_ostream& out) {
    int target = row.target < 0 ? -1 : rowOf.lookup_or(referred[row.target], -1);
    struct {
      int kind, role, name, scope, type, flags, value, parent, target, end;
      Place span, spelled, token;
      int detail;
    } packed{row.kind,   row.role, row.name, row.scope, row.type,    int(row.flags), value,
             row.parent, target,   end,      row.span,  row.spelled, row.token,      row.detail};
    out.write(reinterpret_cast<const char*>(&packed), sizeof packed);
  }

  int text(StringRef value) {
    auto [found, isNew] = textNumbers.try_emplace(value, texts.size());
    if (isNew) texts.push_back(found->getKey());
    return found->second;
  }

  // The number of the definition of `named`, or else of its first declaration.
  int refer(const Decl* named) {
    const Decl* defined = nullptr;
    if (auto* function = dyn_cast<FunctionDecl>(named)) defined = function->getDefinition();
    if (auto* variable = dyn_cast<VarDecl>(named)) defined = variable->getDefinition();
    if (auto* tag = dyn_cast<TagDecl>(named)) defined = tag->getDefinition();
    const Decl* meant = defined ? defined : named->getCanonicalDecl();
    auto [found, isNew] = referredNumbers.try_emplace(meant, referred.size());
    if (isNew) referred.push_back(meant);
    return found->second;
  }

  int open(StringRef kind, int parent, StringRef role, SourceRange range, SourceLocation token) {
    Row row{text(kind), text(role), parent};
    row.flags = parent < 0 ? 0 : rows[parent].flags & (FLAG(instance, 1) | FLAG(dependent, 1));
    row.span = row.spelled = places.exactly(range);
    if (row.span.file < 0 && (range.getBegin().isMacroID() || range.getEnd().isMacroID())) {
      row.span = places.around(range), row.spelled = places.written(range);
      row.flags |= FLAG(macro, true);
    }
    row.token = places.spelled(token);
    rows.push_back(row);
    return rows.size() - 1;
  }

  void declaration(const Decl* node, int parent, StringRef role) {
    if (!node || !rowOf.try_emplace(node, rows.size()).second) return;
    int at = open(std::string(node->getDeclKindName()) + "Decl", parent, role,
                  node->getSourceRange(), node->getLocation());
    Row& row = rows[at];
    row.flags = (row.flags & ~FLAG(dependent, 1)) | flags(node);
    if (auto* named = dyn_cast<NamedDecl>(node)) {
      row.name = text(plainName(named));
      if (!node->getParentFunctionOrMethod()) row.scope = text(scopeName(node));
    }
    row.type = types.number(typeOf(node));
    if (isa<FunctionDecl, VarDecl>(node)) row.target = refer(node);
    if (auto* member = dyn_cast<EnumConstantDecl>(node)) row.value = member->getInitVal();
    for (auto* mark : node->specific_attrs<AnnotateAttr>()) {
      rows[open("Annotation", at, "", {}, {})].detail = text(mark->getAnnotation());
    }
    if (auto* function = dyn_cast<FunctionDecl>(node)) signature(function, at);
    if (places.isUsers(node->getLocation())) contents(node, at);
  }

  QualType typeOf(const Decl* node) {
    if (auto* function = dyn_cast<FunctionDecl>(node)) return function->getReturnType();
    if (auto* value = dyn_cast<ValueDecl>(node)) return value->getType();
    if (auto* alias = dyn_cast<TypedefNameDecl>(node)) return alias->getUnderlyingType();
    if (auto* tag = dyn_cast<TagDecl>(node)) return context.getCanonicalTagType(tag);
    return {};
  }

  unsigned flags(const Decl* node) {
    bool isKernel = node->hasAttr<CUDAGlobalAttr>(), onDevice = node->hasAttr<CUDADeviceAttr>();
    unsigned found =
        FLAG(dependent, node->isTemplated()) | FLAG(library, !isDeclaredByUser(node, places)) |
        FLAG(support, places.isSupport(node->getLocation())) | FLAG(global, isKernel) |
        FLAG(device, onDevice) | FLAG(shared, node->hasAttr<CUDASharedAttr>()) |
        FLAG(constant, node->hasAttr<CUDAConstantAttr>()) | FLAG(implicit, node->isImplicit()) |
        FLAG(invalid, node->isInvalidDecl()) | FLAG(member, node->getDeclContext()->isRecord());
    if (auto* function = dyn_cast<FunctionDecl>(node)) {
      found |= FLAG(host, node->hasAttr<CUDAHostAttr>() || !(isKernel || onDevice)) |
               FLAG(static, function->isStatic()) | FLAG(constexpr, function->isConstexpr()) |
               FLAG(defined, function->isThisDeclarationADefinition()) |
               FLAG(defaulted, function->isDefaulted()) |
               FLAG(specialized, function->isFunctionTemplateSpecialization()) |
               FLAG(instance, function->isTemplateInstantiation()) |
               FLAG(friend,
                    function->getLexicalDeclContext()->isRecord() && !function->isCXXClassMember());
    } else if (auto* variable = dyn_cast<VarDecl>(node)) {
      found |= FLAG(static, variable->getStorageClass() == SC_Static) |
               FLAG(extern, variable->hasExternalStorage()) |
               FLAG(local, variable->hasLocalStorage()) | FLAG(constexpr, variable->isConstexpr());
    } else if (auto* record = dyn_cast<CXXRecordDecl>(node)) {
      found |= FLAG(defined, record->isThisDeclarationADefinition()) |
               FLAG(specialized, isa<ClassTemplateSpecializationDecl>(record)) |
               FLAG(instance, isTemplateInstantiation(record->getTemplateSpecializationKind()));
    }
    auto* method = dyn_cast<CXXMethodDecl>(node);
    return found | FLAG(virtual, method && method->isVirtual());
  }

  void signature(const FunctionDecl* function, int at) {
    bool isUsers = places.isUsers(function->getLocation());
    // The names of other types can be very long.
    bool isSpelled = isUsers && function->hasAttr<CUDAGlobalAttr>() && !function->isTemplated();
    if (!isUsers) rows[at].detail = text(places.path(function->getLocation()));
    if (auto* arguments = function->getTemplateSpecializationArgs()) {
      for (const TemplateArgument& argument : arguments->asArray()) {
        Row& row = rows[open("TemplateArgument", at, "", {}, {})];
        if (argument.getKind() == TemplateArgument::Integral) row.value = argument.getAsIntegral();
        if (argument.getKind() == TemplateArgument::Type) {
          row.type = types.number(argument.getAsType());
        }
        if (isSpelled) row.detail = text(spelling(argument));
      }
    }
    for (auto* parameter : function->parameters()) {
      declaration(parameter, at, "parameter");
      if (isSpelled) rows[rowOf[parameter]].detail = text(spelling(parameter->getType()));
    }
  }

  std::string spelling(const TemplateArgument& argument) {
    if (argument.getKind() == TemplateArgument::Type) {
      return argument.getAsType().getCanonicalType().getAsString(context.getPrintingPolicy());
    }
    if (argument.getKind() != TemplateArgument::Integral) return "";
    QualType type = argument.getIntegralType();
    std::string number = llvm::toString(argument.getAsIntegral(), 10);
    if (type->isBooleanType()) return number == "0" ? "false" : "true";
    return type->isEnumeralType() ? spelling(type) + "(" + number + ")" : number;
  }

  void contents(const Decl* node, int at) {
    if (auto* function = dyn_cast<FunctionDecl>(node)) {
      definition(function, at);
    } else if (auto* variable = dyn_cast<VarDecl>(node)) {
      auto* parameter = dyn_cast<ParmVarDecl>(node);
      if (parameter && parameter->hasInheritedDefaultArg()) return;
      statement(variable->getInit(), at, "init");
      if (!rows[at].isConstant) varying.insert(variable);
      if (auto* whole = dyn_cast<DecompositionDecl>(node)) {
        for (auto* part : whole->bindings()) declaration(part, at, "");
      }
    } else if (auto* field = dyn_cast<FieldDecl>(node)) {
      statement(field->getInClassInitializer(), at, "init");
      const RecordDecl* record = field->getParent();
      if (!record->isDependentType() && !record->isInvalidDecl()) {
        rows[at].value = llvm::APSInt::getUnsigned(context.getFieldOffset(field) / 8);
      }
    } else if (auto* member = dyn_cast<EnumConstantDecl>(node)) {
      statement(member->getInitExpr(), at, "init");
    } else if (auto* assertion = dyn_cast<StaticAssertDecl>(node)) {
      statement(assertion->getAssertExpr(), at, "condition");
    } else if (auto* befriending = dyn_cast<FriendDecl>(node)) {
      declaration(befriending->getFriendDecl(), at, "");
    } else if (auto* general = dyn_cast<TemplateDecl>(node)) {
      for (auto* parameter : *general->getTemplateParameters()) declaration(parameter, at, "");
      declaration(general->getTemplatedDecl(), at, "pattern");
      if (auto* functions = dyn_cast<FunctionTemplateDecl>(node)) instances(functions, at);
      if (auto* classes = dyn_cast<ClassTemplateDecl>(node)) instances(classes, at);
    } else if (auto* scope = dyn_cast<DeclContext>(node)) {
      if (auto* record = dyn_cast<CXXRecordDecl>(node); record && record->isCompleteDefinition()) {
        for (const CXXBaseSpecifier& base : record->bases()) {
          rows[open("BaseClass", at, "", base.getSourceRange(), {})].type =
              types.number(base.getType());
        }
      }
      for (auto* inner : scope->noload_decls()) {
        auto* record = dyn_cast<CXXRecordDecl>(inner);
        if (!inner->isImplicit() || (record && record->isAnonymousStructOrUnion())) {
          declaration(inner, at, "");
        }
      }
    }
  }

  template <class Template>
  void instances(const Template* general, int at) {
    if (!general->isThisDeclarationADefinition()) return;
    for (auto* instance : general->specializations()) {
      if (isTemplateInstantiation(instance->getTemplateSpecializationKind()) &&
          instance->getDefinition()) {
        declaration(instance->getDefinition(), at, "instance");
      }
    }
  }

  void definition(const FunctionDecl* function, int at) {
    if (auto* bounds = function->getAttr<CUDALaunchBoundsAttr>()) {
      int row = open("LaunchBounds", at, "", bounds->getRange(), bounds->getLocation());
      statement(bounds->getMaxThreads(), row, "argument");
      statement(bounds->getMinBlocks(), row, "argument");
    }
    if (auto* threads = function->getAttr<AMDGPUFlatWorkGroupSizeAttr>()) {
      int row = open("LaunchBounds", at, "", threads->getRange(), threads->getLocation());
      statement(threads->getMax(), row, "argument");
      auto* waves = function->getAttr<AMDGPUWavesPerEUAttr>();
      statement(waves ? waves->getMin() : nullptr, row, "argument");
    }
    if (!function->doesThisDeclarationHaveABody() || function->isImplicit()) return;
    if (auto* constructor = dyn_cast<CXXConstructorDecl>(function)) {
      for (auto* part : constructor->inits()) {
        int row = open("CXXCtorInitializer", at, "", part->getSourceRange(), {});
        rows[row].flags |= FLAG(implicit, !part->isWritten());
        if (auto* field = part->getAnyMember()) rows[row].target = refer(field);
        statement(part->getInit(), row, "init");
      }
    }
    statement(function->getBody(), at, "body");
  }

  // Leaves out the nodes that change neither a value nor its type.
  static const Stmt* unwrapped(const Stmt* node) {
    while (node) {
      auto* cast = dyn_cast<ImplicitCastExpr>(node);
      bool isIdle =
          cast && llvm::is_contained({CK_NoOp, CK_FunctionToPointerDecay, CK_BuiltinFnToFnPtr},
                                     cast->getCastKind());
      if (!isIdle && !isa<FullExpr, MaterializeTemporaryExpr, CXXBindTemporaryExpr>(node)) break;
      node = *node->child_begin();
    }
    return node;
  }

  // "threadIdx.x" and its kin, or "warpSize". The two languages declare them in other ways.
  std::string builtinVariable(const Stmt* node) {
    std::string member;
    if (auto* pseudo = dyn_cast<PseudoObjectExpr>(node)) {
      node = pseudo->getSyntacticForm()->IgnoreParens();
    }
    if (auto* property = dyn_cast<MSPropertyRefExpr>(node)) {
      member = "." + property->getPropertyDecl()->getName().str();
      node = property->getBaseExpr();
      if (auto* opaque = dyn_cast<OpaqueValueExpr>(node)) node = opaque->getSourceExpr();
    } else if (auto* call = dyn_cast<CXXMemberCallExpr>(node);
               call && call->getType()->isIntegerType()) {
      node = call->getImplicitObjectArgument();
    }
    auto* use = dyn_cast_or_null<DeclRefExpr>(unwrapped(node));
    if (!use || !use->getDecl()->getIdentifier()) return "";
    StringRef name = use->getDecl()->getName();
    bool isBuiltIn = (!member.empty() || name == "warpSize") && isa<VarDecl>(use->getDecl());
    return isBuiltIn && !isDeclaredByUser(use->getDecl(), places) ? name.str() + member : "";
  }

  // Clang places `std::min`, and a call of it, at the qualifier.
  static SourceLocation nameOf(const Expr* node) {
    bool isCall = node->getStmtClass() == Stmt::CallExprClass;
    auto* use =
        dyn_cast<DeclRefExpr>(isCall ? cast<CallExpr>(node)->getCallee()->IgnoreImpCasts() : node);
    return use ? use->getLocation() : node->getExprLoc();
  }

  void statement(const Stmt* node, int parent, StringRef role) {
    if (!(node = unwrapped(node))) return;
    auto* expression = dyn_cast<Expr>(node);
    std::string builtin = builtinVariable(node);
    int at = open(builtin.empty() ? node->getStmtClassName() : "BuiltinVariable", parent, role,
                  node->getSourceRange(), expression ? nameOf(expression) : node->getBeginLoc());
    if (expression) rows[at].type = types.number(expression->getType());
    if (builtin.empty()) {
      describe(node, rows[at]);
      children(node, at);
    } else {
      rows[at].name = text(builtin), rows[at].isConstant = false;
    }
    if (isa<UnaryExprOrTypeTraitExpr>(node)) rows[at].isConstant = true;
    if (expression && rows[at].isConstant) fold(expression, rows[at]);
    rows[parent].isConstant &= rows[at].isConstant;
  }

  void fold(const Expr* node, Row& row) {
    if (node->isInstantiationDependent() || node->getType().isNull()) return;
    if (node->getType()->isIntegralOrEnumerationType()) {
      Expr::EvalResult result;
      row.isConstant = node->EvaluateAsInt(result, context);
      if (row.isConstant) row.value = result.Val.getInt();
    } else if (llvm::APFloat real(0.0); node->EvaluateAsFloat(real, context)) {
      char digits[32];
      bool isRounded;
      real.convert(llvm::APFloat::IEEEdouble(), llvm::RoundingMode::NearestTiesToEven, &isRounded);
      snprintf(digits, sizeof digits, "%a", real.convertToDouble());
      row.detail = text(digits);
    }
  }

  void mean(const NamedDecl* named, Row& row) {
    if (!named) return;
    row.name = text(plainName(named)), row.target = refer(named);
    if (auto* variable = dyn_cast<VarDecl>(named)) {
      row.isConstant = variable->getType().isConstQualified() && !varying.contains(variable);
    }
  }

  void describe(const Stmt* node, Row& row) {
    if (auto* use = dyn_cast<DeclRefExpr>(node)) {
      mean(use->getDecl(), row);
    } else if (auto* member = dyn_cast<MemberExpr>(node)) {
      mean(member->getMemberDecl(), row);
      row.flags |= FLAG(arrow, member->isArrow());
    } else if (auto* call = dyn_cast<CallExpr>(node)) {
      describe(call->getCallee()->IgnoreParenImpCasts(), row);
      row.target = -1;
      mean(call->getDirectCallee(), row);
    } else if (auto* construction = dyn_cast<CXXConstructExpr>(node)) {
      mean(construction->getConstructor(), row);
      row.flags |= FLAG(braces, construction->isListInitialization());
    } else if (auto* set = dyn_cast<OverloadExpr>(node)) {
      row.name = text(set->getName().getAsString());
    } else if (auto* unknown = dyn_cast<CXXDependentScopeMemberExpr>(node)) {
      row.name = text(unknown->getMember().getAsString());
    } else if (auto* binary = dyn_cast<BinaryOperator>(node)) {
      row.name = text(binary->getOpcodeStr());
    } else if (auto* unary = dyn_cast<UnaryOperator>(node)) {
      row.name = text(UnaryOperator::getOpcodeStr(unary->getOpcode()));
      row.flags |= FLAG(postfix, unary->isPostfix());
    } else if (auto* cast = dyn_cast<CastExpr>(node)) {
      row.name = text(cast->getCastKindName());
    } else if (auto* list = dyn_cast<InitListExpr>(node)) {
      bool isNested = row.parent >= 0 && texts[rows[row.parent].kind] == "InitListExpr";
      bool isElided = isNested && !list->getSyntacticForm() && !list->getType()->isVoidType();
      row.flags |= FLAG(elided, isElided) | FLAG(braces, !isElided);
    } else if (auto* argument = dyn_cast<SubstNonTypeTemplateParmExpr>(node)) {
      row.name = text(plainName(argument->getParameter()));
    } else if (auto* trait = dyn_cast<UnaryExprOrTypeTraitExpr>(node)) {
      row.name = text(getTraitSpelling(trait->getKind()));
    } else if (auto* atomic = dyn_cast<AtomicExpr>(node)) {
      row.name = text(atomic->getOpAsString());
    } else if (auto* assembly = dyn_cast<GCCAsmStmt>(node)) {
      row.name = text(assembly->getAsmString());
    } else if (auto* string = dyn_cast<StringLiteral>(node)) {
      row.detail = text(string->getBytes());
    } else if (auto* jump = dyn_cast<GotoStmt>(node)) {
      row.name = text(jump->getLabel()->getName());
    } else if (auto* label = dyn_cast<LabelStmt>(node)) {
      row.name = text(label->getName());
    }
  }

  void children(const Stmt* node, int at) {
    if (auto* declarations = dyn_cast<DeclStmt>(node)) {
      for (auto* inner : declarations->decls()) declaration(inner, at, "");
    } else if (auto* lambda = dyn_cast<LambdaExpr>(node)) {
      for (const LambdaCapture& capture : lambda->captures()) {
        if (lambda->isInitCapture(&capture)) declaration(capture.getCapturedVar(), at, "capture");
      }
      declaration(lambda->getDependentCallOperator(), at, "function");
      declaration(lambda->getCallOperator(), at, "function");
      rows[at].isConstant = false;
    } else if (auto* argument = dyn_cast<CXXDefaultArgExpr>(node)) {
      statement(argument->getExpr(), at, "");
    } else if (auto* trait = dyn_cast<UnaryExprOrTypeTraitExpr>(node);
               trait && trait->isArgumentType()) {
      rows[open("TypeArgument", at, "", {}, {})].type = types.number(trait->getArgumentType());
    } else if (auto* pseudo = dyn_cast<PseudoObjectExpr>(node)) {
      statement(pseudo->getResultExpr(), at, "");
    } else {
      size_t index = 0;
      for (const Stmt* child : node->children()) statement(child, at, role(node, child, index++));
    }
  }

  static StringRef role(const Stmt* node, const Stmt* child, size_t index) {
    if (isa<CallExpr>(node)) {
      bool configures = index == 1 && isa<CUDAKernelCallExpr>(node);
      return index == 0 ? "callee" : configures ? "configuration" : "argument";
    }
    if (isa<CXXConstructExpr>(node)) return "argument";
#define ROLE(Class, getter, name) \
  if (auto* found = dyn_cast<Class>(node); found && found->getter() == child) return name;
#define LOOP(Class) ROLE(Class, getCond, "condition") ROLE(Class, getBody, "body")
    ROLE(IfStmt, getCond, "condition") ROLE(IfStmt, getThen, "then") ROLE(IfStmt, getElse, "else");
    ROLE(ConditionalOperator, getCond, "condition") ROLE(ConditionalOperator, getLHS, "then");
    ROLE(ConditionalOperator, getRHS, "else") ROLE(ForStmt, getInit, "init");
    ROLE(ForStmt, getInc, "step") ROLE(CXXForRangeStmt, getInc, "step");
    LOOP(ForStmt) LOOP(WhileStmt) LOOP(DoStmt) LOOP(CXXForRangeStmt) LOOP(SwitchStmt);
    return "";
  }

  ASTContext& context;
  Places& places;
  Types types;
  std::deque<Row> rows;
  std::vector<StringRef> texts{""};
  llvm::StringMap<int> textNumbers{{"", 0}};
  std::vector<const Decl*> referred;
  llvm::DenseMap<const Decl*, int> referredNumbers, rowOf;
  // Constants for clang that are none in a port, since they come from `warpSize`.
  llvm::DenseSet<const VarDecl*> varying;
};
