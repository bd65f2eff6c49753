(abstract_class_declaration name: (_) @class) @definition
(interface_declaration name: (_) @interface) @definition
(type_alias_declaration name: (_) @type) @definition
(enum_declaration name: (_) @enum) @definition
(internal_module name: (_) @module) @definition
(module name: (identifier) @module) @definition
(function_signature name: (_) @function) @definition @signature
(abstract_method_signature name: (property_identifier) @method) @definition
(interface_body (method_signature name: (property_identifier) @method) @definition)
(class_body (method_signature name: (property_identifier) @method) @definition @signature)
(public_field_definition name: [(property_identifier) (private_property_identifier)] @variable) @definition
(public_field_definition name: (_) @method value: [(arrow_function) (function_expression)]) @definition
(ambient_declaration (_ (variable_declarator name: (identifier) @variable) @definition))

(import_require_clause source: (string) @import)

(type_identifier) @reference
(extends_clause value: [(identifier) @reference (member_expression property: (_) @reference)])

(union_type . "|" @optional)
