(class_declaration declaration_kind: ["class" "actor" "struct" "enum"] name: (_) @class.name) @class
(class_declaration declaration_kind: "extension" name: (_) @owner) @class
(protocol_declaration name: (_) @class.name @interface) @class
(typealias_declaration "typealias" . (type_identifier) @class.name "=" (_) @supertype @transparent) @class
[(function_declaration "func" . (simple_identifier) @function.name) (function_declaration) (subscript_declaration)
  (protocol_function_declaration "func" . (simple_identifier) @function.name) (computed_property) (willset_didset_block)
  (deinit_declaration)] @function
(init_declaration "init" @function.name @constructor) @function
(lambda_literal) @function @arrow
[(statements) (if_statement) (while_statement) (for_statement) (switch_entry) (catch_block)] @scope
(modifiers (attribute) @decorator)

(inheritance_specifier inherits_from: (_) @supertype)
(type_parameter (type_identifier) @type_parameter)
(type_parameter (type_identifier) @type_parameter (user_type) @type_parameter.bound)
[(function_declaration "->" . (_) @returns) (protocol_function_declaration "->" . (_) @returns)]

(parameter (simple_identifier) @bind . ":" (_) @bind.type .)
(lambda_parameter name: (simple_identifier) @bind)
(lambda_parameter (simple_identifier) @bind . ":" (_) @bind.type .)
(pattern bound_identifier: (_) @bind)
(property_declaration name: (pattern (pattern (simple_identifier) @bind)))
(_ (pattern bound_identifier: (_) @bind) . (type_annotation) @bind.type)
(property_declaration name: (pattern bound_identifier: (_) @bind) value: (_) @bind.value)
(_ bound_identifier: (_) @bind . (type_annotation)? @bind.type . "=" . (_) @bind.value)
(for_statement item: (pattern bound_identifier: (_) @bind) collection: (_) @bind.element)
(class_declaration name: (_) @bind.type body: (enum_class_body (enum_entry name: (simple_identifier) @bind)))
(directly_assignable_expression [(simple_identifier) @write (navigation_expression suffix: (_ suffix: (_) @write))])

(simple_identifier) @name
(type_identifier) @name @type
[(import_declaration (identifier (_) @label)) (value_argument_label (_) @label) (parameter external_name: (_) @label)
  (enum_type_parameters (simple_identifier) @label) (tuple_type_item (simple_identifier) @label)]
(self_expression) @self
([(simple_identifier) (type_identifier)] @self @label (#eq? @self "Self"))
(super_expression) @super
(navigation_expression . (_) @member.object suffix: (navigation_suffix suffix: (simple_identifier) @member.name)) @member
; `.red` is a member of whichever type is expected.
[(prefix_expression "." (simple_identifier) @member.name) (pattern "." . (simple_identifier) @member.name)] @member
(user_type . (type_identifier) @member.object . (type_identifier) @member.name)
(call_expression . (_) @call.function (call_suffix) @_suffix (#not-match? @_suffix "^\\[")) @call
(call_expression . (_) @index.of (call_suffix (value_arguments "["))) @index
(constructor_expression constructed_type: (_) @call.function) @call
(user_type (type_identifier) @same.as .) @same
(user_type (type_identifier) @apply.base . (type_arguments) @apply.arguments .) @apply
(array_type (_) @list.of) @list
(dictionary_type) @apply
[(type_annotation (_) @same.as .) (optional_type wrapped: (_) @same.as) (existential_type (_) @same.as) (opaque_type (_) @same.as)
  (postfix_expression target: (_) @same.as) (try_expression expr: (_) @same.as) (await_expression expr: (_) @same.as)
  (as_expression (_) @same.as .) (tuple_expression . (_) @same.as .) (nil_coalescing_expression value: (_) @same.as)] @same
(line_string_literal) @literal.String
