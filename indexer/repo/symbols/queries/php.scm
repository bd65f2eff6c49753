(class_declaration name: (_) @class) @definition
(interface_declaration name: (_) @interface) @definition
(trait_declaration name: (_) @trait) @definition
(enum_declaration name: (_) @enum) @definition
(enum_case name: (_) @constant) @definition
(function_definition name: (_) @function) @definition
(method_declaration name: (_) @method) @definition
(const_declaration (const_element . (name) @constant)) @definition
(property_declaration (property_element name: (variable_name (name) @variable))) @definition
(function_call_expression function: (name) @_runner
  arguments: (arguments . (argument [(string) (encapsed_string)] @suite) (argument [(anonymous_function) (arrow_function)]))
  (#eq? @_runner "describe")) @definition
(function_call_expression function: (name) @_runner
  arguments: (arguments . (argument [(string) (encapsed_string)] @test) (argument [(anonymous_function) (arrow_function)]))
  (#any-of? @_runner "it" "test")) @definition

(namespace_use_declaration) @import
(require_expression [(string) (encapsed_string)] @import)
(require_once_expression [(string) (encapsed_string)] @import)
(include_expression [(string) (encapsed_string)] @import)
(include_once_expression [(string) (encapsed_string)] @import)

(qualified_name (name) @reference)
(namespace_use_clause . (name) @reference)
(function_call_expression function: (name) @reference)
(member_call_expression name: (name) @reference)
(nullsafe_member_call_expression name: (name) @reference)
(scoped_call_expression (name) @reference)
(class_constant_access_expression . (name) @reference)
(object_creation_expression (name) @reference)
(base_clause (name) @reference)
(class_interface_clause (name) @reference)
(use_declaration (name) @reference)
(named_type (name) @reference)
(attribute (name) @reference)
(binary_expression "instanceof" right: (name) @reference)

(comment) @comment
[(string_content) (nowdoc_string)] @literal
(encapsed_string [(variable_name) (escape_sequence)] @block)
