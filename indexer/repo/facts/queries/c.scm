; Also the first half of the queries for C++ and Objective-C.
(function_definition) @function
(function_declarator declarator: [(identifier) (field_identifier)] @function.name)
(translation_unit (declaration declarator: [
  (function_declarator declarator: (identifier))
  (pointer_declarator declarator: [(function_declarator) (pointer_declarator declarator: (function_declarator))])] @prototype) @function)
(declaration_list (declaration declarator: [
  (function_declarator declarator: (identifier))
  (pointer_declarator declarator: [(function_declarator) (pointer_declarator declarator: (function_declarator))])] @prototype) @function)
(struct_specifier body: (_)) @class
(union_specifier body: (_)) @class
(struct_specifier name: (type_identifier) @class.name body: (_))
(union_specifier name: (type_identifier) @class.name body: (_))
[(compound_statement) (for_statement) (if_statement)] @scope
; A parameter of a pointer to a function, or of a prototype that is nested, names nothing outside its list.
(function_declarator declarator: (parenthesized_declarator) parameters: (_) @scope)
(type_definition declarator: (function_declarator parameters: (_) @scope))
(abstract_function_declarator parameters: (_) @scope)
(function_definition type: (_) @returns)
(declaration type: (_) @returns declarator: [(function_declarator) (pointer_declarator declarator: (function_declarator))])

(declaration type: (_) @bind.type declarator: [
  (identifier) (pointer_declarator) (array_declarator) (function_declarator)] @bind)
(declaration type: (_) @bind.type declarator: (init_declarator declarator: (_) @bind value: (_) @bind.value))
(parameter_declaration type: (_) @bind.type declarator: (_) @bind)
(field_declaration type: (_) @bind.type declarator: (_) @bind)
(type_definition type: (_) @bind.type declarator: (_) @bind)
(enumerator name: (_) @bind)
(pointer_declarator declarator: (_) @part) @part.of
(array_declarator declarator: (_) @part) @part.of
(parenthesized_declarator (_) @part) @part.of
(function_declarator declarator: (parenthesized_declarator) @part) @part.of
(assignment_expression left: [(identifier) @write (field_expression field: (_) @write)])
(update_expression [(identifier) @write (field_expression field: (_) @write)])

(preproc_include path: (_) @import @import.all)

(identifier) @name
(type_identifier) @name @type
(preproc_params (identifier) @label)
(field_expression argument: (_) @member.object field: (field_identifier) @member.name) @member
(declaration type: (_) @member.object declarator: (init_declarator value: (initializer_list
  (initializer_pair . (field_designator (_) @member.name @write)))))
(call_expression function: (_) @call.function) @call
(subscript_expression argument: (_) @index.of) @index
[(struct_specifier name: (_) @same.as !body) (union_specifier name: (_) @same.as !body) (type_descriptor type: (_) @same.as)
  (cast_expression type: (_) @same.as) (pointer_expression argument: (_) @same.as) (parenthesized_expression (_) @same.as)] @same
(primitive_type) @builtin
