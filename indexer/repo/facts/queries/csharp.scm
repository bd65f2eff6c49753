[(namespace_declaration name: (_) @package) (file_scoped_namespace_declaration name: (_) @package)]
[(class_declaration name: (_) @class.name) (record_declaration name: (_) @class.name)
  (struct_declaration name: (_) @class.name) (enum_declaration name: (_) @class.name)] @class
(interface_declaration name: (_) @class.name @interface) @class
((modifier) @partial (#eq? @partial "partial"))
(method_declaration returns: (_) @returns @type name: (_) @function.name) @function
(local_function_statement type: (_) @returns name: (_) @function.name) @function
(delegate_declaration name: (_) @function.name) @function
(constructor_declaration name: (_) @function.name @constructor) @function
[(accessor_declaration) (indexer_declaration) (operator_declaration) (conversion_operator_declaration)] @function
[(lambda_expression) (anonymous_method_expression)] @function @arrow
[(block) (for_statement) (foreach_statement) (catch_clause) (using_statement) (switch_section) (switch_expression_arm)
  (arrow_expression_clause) (query_expression) (global_statement)] @scope
(attribute_list) @decorator
(method_declaration parameters: (_ . (parameter (modifier) @_this type: (_) @owner)) (#eq? @_this "this")) @function

(base_list [(identifier) (qualified_name) (generic_name)] @supertype)
(primary_constructor_base_type type: (_) @supertype)
(type_parameter name: (_) @type_parameter)
(type_parameter_constraints_clause (identifier) @type_parameter (type_parameter_constraint type: (_) @type_parameter.bound))

(parameter name: (_) @bind)
(parameter type: (_) @bind.type name: (_) @bind)
(parameter_list type: (_) @bind.type name: (_) @bind)
(implicit_parameter) @bind
(variable_declaration type: (_) @bind.type (variable_declarator name: (_) @bind))
(variable_declarator name: (_) @bind "=" (_) @bind.value)
(property_declaration type: (_) @bind.type name: (_) @bind)
(event_declaration type: (_) @bind.type name: (_) @bind)
(enum_declaration name: (_) @bind.type body: (_ (enum_member_declaration name: (_) @bind)))
(foreach_statement type: (_) @bind.type left: (identifier) @bind right: (_) @bind.element)
[(declaration_pattern type: (_) @bind.type name: (_) @bind) (declaration_expression type: (_) @bind.type name: (_) @bind)
  (catch_declaration type: (_) @bind.type name: (_) @bind) (parenthesized_variable_designation name: (_) @bind)
  (from_clause name: (_) @bind)]
(assignment_expression left: [(identifier) @write (member_access_expression name: (_) @write)])
(postfix_unary_expression [(identifier) @write (member_access_expression name: (_) @write)] ["++" "--"])

(using_directive !name [(identifier) (qualified_name)] @import @import.all)
(using_directive name: (_) @import.alias (qualified_name qualifier: (_) @import name: (identifier) @import.name))

(identifier) @name
(_ type: (_) @type)
(type_argument_list) @type
(attribute name: (_) @type)
(argument name: (_) @label)
(tuple_element name: (_) @label)
"this" @self
"base" @super
(member_access_expression expression: _ @member.object name: [(identifier) @member.name (generic_name (identifier) @member.name)]) @member
(qualified_name qualifier: (_) @member.object name: [(identifier) @member.name (generic_name (identifier) @member.name)]) @member
(member_binding_expression name: [(identifier) @member.name (generic_name (identifier) @member.name)]) @member
(conditional_access_expression condition: (_) @member.object [
  (member_binding_expression name: (identifier) @member.name) @member
  (invocation_expression function: (member_binding_expression name: (identifier) @member.name) @member)])
(conditional_access_expression (_) @same.as .) @same
(initializer_expression (assignment_expression left: (identifier) @member.name))
(object_creation_expression type: (_) @member.object initializer: (_ (assignment_expression left: (identifier) @member.name)))
(invocation_expression function: (_) @call.function) @call
(object_creation_expression type: (_) @call.function) @call
(generic_name (identifier) @apply.base (type_argument_list) @apply.arguments) @apply
(element_access_expression expression: (_) @index.of) @index
(array_type type: (_) @list.of) @list
[(nullable_type type: (_) @same.as) (cast_expression type: (_) @same.as) (as_expression right: (_) @same.as)
  (await_expression (_) @same.as) (parenthesized_expression (_) @same.as) (postfix_unary_expression (_) @same.as)] @same
(predefined_type) @builtin
[(string_literal) (interpolated_string_expression)] @literal.string
