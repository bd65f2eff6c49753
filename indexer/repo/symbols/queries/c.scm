; Also the first half of the C++ query.
(struct_specifier name: (type_identifier) @struct body: (_)) @definition
(union_specifier name: (type_identifier) @struct body: (_)) @definition
(enum_specifier name: (type_identifier) @enum body: (_)) @definition
(enumerator name: (_) @constant) @definition
(preproc_def name: (_) @macro value: (_)) @definition
(preproc_function_def name: (_) @macro) @definition

; Declarators nest without limit, so the name is found by walking down from these.
(function_definition declarator: (_) @declarator) @definition
(declaration declarator: (_) @declarator) @definition
(translation_unit (declaration) @signature)
(type_definition declarator: (_) @declarator) @definition

(preproc_include path: (_) @import)

(call_expression function: [(identifier) @reference (field_expression field: (field_identifier) @reference)])
(type_identifier) @reference

(comment) @comment
[(string_literal) (char_literal)] @literal
