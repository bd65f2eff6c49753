(class_specifier body: (_)) @class
(class_specifier name: [(type_identifier) @class.name (template_type name: (_) @class.name)] body: (_))
(enum_specifier ["class" "struct"] name: (type_identifier) @class.name body: (_)) @class
(namespace_definition name: (namespace_identifier) @class.name @partial @namespace) @class
(namespace_definition name: (nested_namespace_specifier) @class.name @partial @namespace) @class
(lambda_expression) @function @arrow
(lambda_expression declarator: (_ parameters: (_ (parameter_declaration type: (_) @bind.type declarator: (_) @bind @bind.wide))))
(field_declaration declarator: [
  (function_declarator declarator: [(field_identifier) (operator_name)])
  (pointer_declarator declarator: (function_declarator))
  (reference_declarator (function_declarator))] @prototype) @function
(field_declaration_list (declaration declarator: (function_declarator) @prototype) @function)
(template_declaration (declaration declarator: [(function_declarator) (_ (function_declarator))] @prototype) @function)
(friend_declaration) @function
(declaration declarator: (reference_declarator (function_declarator)) @prototype) @function
[(for_range_loop) (catch_clause)] @scope

(function_declarator declarator: (qualified_identifier scope: (_) @owner name: (identifier) @function.name))
(function_declarator declarator: (qualified_identifier name: (qualified_identifier scope: (_) @owner name: (identifier) @function.name)))
(function_declarator declarator: (qualified_identifier scope: (_) @owner name: [(destructor_name) (operator_name)]))
(function_definition !type declarator: (function_declarator declarator: [(identifier) (qualified_identifier name: (identifier))]) @constructor)
(field_declaration_list (declaration !type declarator: (function_declarator declarator: (identifier)) @constructor))
(field_declaration type: (_) @returns declarator: [(function_declarator) (_ (function_declarator))])
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @supertype)
(template_declaration parameters: (_ (_ (type_identifier) @type_parameter .)) (function_definition) @function)
(template_declaration parameters: (_ (_ (type_identifier) @type_parameter .)) [(class_specifier body: (_)) (struct_specifier body: (_))] @class)

(declaration type: (_) @bind.type declarator: (reference_declarator) @bind)
; `Cloud c(name);` reads like a prototype.
(compound_statement (declaration type: (_) @bind.type declarator: (function_declarator declarator: (identifier) @bind)))
(optional_parameter_declaration type: (_) @bind.type declarator: (_) @bind)
(for_range_loop type: (_) @bind.type declarator: (_) @bind right: (_) @bind.element)
(alias_declaration name: (_) @bind type: (_) @bind.type)
(reference_declarator (_) @part) @part.of
(structured_binding_declarator (identifier) @part) @part.of

(using_declaration) @import.statement
(using_declaration "namespace" (_) @import.members)
((using_declaration (qualified_identifier name: [
  (identifier) @bind @bind.alias @bind.value
  (_ name: (identifier) @bind @bind.alias @bind.value)
  (_ name: (_ name: (identifier) @bind @bind.alias @bind.value))
  (_ name: (_ name: (_ name: (identifier) @bind @bind.alias @bind.value)))])) @_using
  (#not-match? @_using "^using namespace"))
(namespace_alias_definition name: (_) @bind @bind.alias (namespace_identifier) @bind.value)

(namespace_identifier) @name
(nested_namespace_specifier (_) @label)
(destructor_name (_) @label)
(this) @self
(field_initializer (field_identifier) @member.name @member.own @write)
(field_expression argument: (_) @member.object field: (template_method name: (_) @member.name)) @member
(qualified_identifier scope: (_) @member.object name: [
  (identifier) @member.name
  (type_identifier) @member.name
  (template_type name: (_) @member.name)
  (template_function name: (_) @member.name)
  (qualified_identifier scope: [(namespace_identifier) @member.name (template_type name: (_) @member.name)])])
(qualified_identifier name: (_) @same.as) @same
(new_expression type: (_) @call.function) @call
(compound_literal_expression type: (_) @call.function) @call
(template_type name: (_) @apply.base arguments: (_) @apply.arguments) @apply
(template_function name: (_) @apply.base arguments: (_) @apply.arguments) @apply
