(abstract_class_declaration name: (_) @class.name) @class
(interface_declaration name: (_) @class.name @interface) @class
(enum_declaration name: (_) @class.name) @class
(internal_module name: (identifier) @class.name body: (_) @class @namespace)
(object_type) @class
(function_signature name: (_) @function.name) @function
(method_signature name: [(property_identifier) (private_property_identifier)] @function.name) @function
(abstract_method_signature name: (property_identifier) @function.name) @function
[(function_type) (constructor_type) (call_signature) (construct_signature) (method_signature)] @function @arrow
; An alias is a type that extends what it stands for, which gives its parameters a scope.
(type_alias_declaration name: (_) @class.name value: (_) @supertype @transparent) @class
(interface_body (call_signature) @supertype)
(object_type (call_signature) @supertype)

(extends_clause value: (_) @supertype)
(implements_clause (_) @supertype)
(extends_type_clause type: (_) @supertype)
(type_parameter name: (_) @type_parameter)
(type_parameter name: (_) @type_parameter constraint: (constraint (_) @type_parameter.bound))
(infer_type . (type_identifier) @type_parameter)
(mapped_type_clause name: (_) @type_parameter)
(_ return_type: (_) @returns)
(constructor_type type: (_) @returns)
(construct_signature type: (_) @returns)

(required_parameter pattern: (_) @bind type: (_)? @parameter.type value: (_)? @bind.value (#not-eq? @bind "this")) @parameter
(optional_parameter pattern: (_) @bind type: (_)? @parameter.type) @parameter
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @field type: (_)? @bind.type)
(optional_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @field type: (_)? @bind.type)
(variable_declarator name: (_) @bind type: (_) @bind.type)
(public_field_definition name: [(property_identifier) (private_property_identifier)] @bind
  type: (_)? @bind.type value: (_)? @bind.value)
(property_signature name: (property_identifier) @bind type: (_)? @bind.type)
(enum_body [(property_identifier) @bind (enum_assignment name: (property_identifier) @bind)])
(index_signature name: (_) @label)
(import_require_clause (identifier) @import.alias source: (_) @import)

(type_identifier) @name @type
(type_query) @type
(this_type) @self
(nested_type_identifier module: (_) @member.object name: (_) @member.name) @member
(nested_identifier object: (_) @member.object property: (_) @member.name) @member
(lookup_type . (_) @member.object (literal_type (string (string_fragment) @member.name @type))) @member
(lookup_type . (_) @index.of (predefined_type)) @index
(call_expression function: (non_null_expression) @call.function arguments: (_) @call.arguments) @call
(generic_type name: (_) @apply.base type_arguments: (_) @apply.arguments) @apply
(generic_type name: (_) @_result type_arguments: (type_arguments (_) @result.of) (#eq? @_result "ReturnType")) @result
(instantiation_expression . (_) @apply.base type_arguments: (_) @apply.arguments) @apply
(call_expression type_arguments: (_) @generic.arguments) @generic
(new_expression type_arguments: (_) @generic.arguments) @generic
(type_annotation (_) @same.as) @same
(type_query (_) @same.as) @same
(union_type (_) @same.as) @same
(intersection_type (_) @same.as) @same
(parenthesized_type (_) @same.as) @same
(readonly_type (_) @same.as) @same
(conditional_type consequence: (_) @same.as alternative: (_) @same.as) @same
(as_expression (_) (_) @same.as) @same
(as_expression . (_) @same.as "const") @same
(satisfies_expression . (_) @same.as) @same
(non_null_expression (_) @same.as) @same
(literal_type [(null) (undefined)]) @literal.null
(array_type (_) @list.of) @list
(tuple_type) @tuple
(predefined_type) @builtin
