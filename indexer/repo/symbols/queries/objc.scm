; After the C query. A method goes by the first part of its selector.
(class_interface . (identifier) @class !category) @definition
(class_interface . (identifier) @owner category: (_)) @definition
(class_implementation . (identifier) @owner) @definition
(protocol_declaration . (identifier) @interface) @definition
(method_declaration (method_type) . (identifier) @method) @definition @signature
(method_definition (method_type) . (identifier) @method) @definition
(property_declaration (struct_declaration (struct_declarator [
  (identifier) @variable
  (pointer_declarator declarator: (identifier) @variable)]))) @definition

(module_import path: (_) @import)

(class_interface superclass: (_) @reference)
(protocol_reference_list (identifier) @reference)
(message_expression receiver: (_) . method: (identifier) @reference)
(message_expression receiver: (identifier) @reference (#match? @reference "^[A-Z]"))
