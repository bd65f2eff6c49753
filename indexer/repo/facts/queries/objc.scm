(class_interface . (identifier) @class.name !category) @class
(class_interface . (identifier) @owner category: (_) @label) @class
(class_implementation . (identifier) @owner) @class
(protocol_declaration . (identifier) @class.name @interface) @class
(method_declaration (method_type) @returns . (identifier) @function.name @prototype) @function
(method_definition (method_type) @returns . (identifier) @function.name) @function
(block_literal) @function @arrow
(class_interface superclass: (_) @supertype)
(class_interface (parameterized_arguments (_) @supertype))
(protocol_declaration (protocol_reference_list (_) @supertype))

(method_parameter (method_type) @bind.type (identifier) @bind)
(struct_declaration [(type_identifier) (typedefed_specifier) (generic_specifier)] @bind.type (struct_declarator . (_) @bind))
(struct_declaration (struct_declarator . (_) @bind))
(for_statement type: (_) @bind.type . [(identifier) (pointer_declarator)] @bind)

; The later parts of a selector.
(method_declaration (method_parameter) . (identifier) @label)
(method_definition (method_parameter) . (identifier) @label)
(message_expression method: (_) method: (_) @label)
(property_attribute (identifier) @label)
((identifier) @self @label (#eq? @self "self"))
((type_identifier) @self @label (#eq? @self "instancetype"))
((identifier) @super @label (#eq? @super "super"))
(message_expression receiver: (_) @member.object . method: (_) @member.name @call.function) @call
(message_expression receiver: (_) @same.as . method: (_) @_made (#match? @_made "^(alloc$|new$|class$|init)")) @same
(method_type (_) @same.as) @same
(type_name [(type_identifier) (typedefed_specifier) (generic_specifier)] @same.as) @same
(typedefed_specifier (protocol_reference_list (_) @same.as @type)) @same
(generic_specifier . (_) @apply.base) @apply
