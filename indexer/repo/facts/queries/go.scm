(package_clause (_) @package)
(function_declaration name: (_) @function.name) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @function.name) @function
(method_elem name: (_) @function.name) @function
[(func_literal) (function_type)] @function
(type_spec name: (_) @class.name) @class
(type_spec type: (interface_type) @interface) @class
(type_spec type: [(type_identifier) (qualified_type) (generic_type) (slice_type) (array_type) (map_type) (function_type)
  (pointer_type) (channel_type)] @supertype) @class
; A struct with no name.
(slice_type element: (struct_type) @class)
(map_type value: (struct_type) @class)
(composite_literal type: (struct_type) @class)
(var_spec type: [(struct_type) (interface_type)] @class)
(field_declaration type: [(struct_type) (interface_type)] @class)
(type_assertion_expression type: (interface_type) @class)
(parameter_declaration type: (interface_type) @class)
[(block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement) (expression_case)
  (type_case) (default_case) (communication_case)] @scope

(field_declaration !name type: (_) @supertype)
(interface_type (type_elem . (_) @supertype .))
(type_parameter_declaration name: (_) @type_parameter type: (_) @type_parameter.bound)
(method_declaration receiver: (parameter_list (parameter_declaration type: [
  (generic_type (type_arguments (type_elem (type_identifier) @type_parameter)))
  (pointer_type (generic_type (type_arguments (type_elem (type_identifier) @type_parameter))))])))
(function_declaration result: (_) @returns)
(method_declaration result: (_) @returns)
(method_elem result: (_) @returns)
(func_literal result: (_) @returns)
(function_type result: (_) @returns)

(parameter_declaration name: (_) @bind type: (_) @bind.type)
(variadic_parameter_declaration name: (_) @bind) @bind.type
(variadic_parameter_declaration type: (_) @list.of) @list
(field_declaration name: (_) @bind type: (_) @bind.type)
(type_alias name: (_) @bind type: (_) @bind.type)
(var_spec name: (_) @bind)
(const_spec name: (_) @bind)
(var_spec name: (_) @bind type: (_) @bind.type)
(const_spec name: (_) @bind type: (_) @bind.type)
(var_spec . name: (_) @bind . value: (_) @bind.value)
(short_var_declaration left: (_) @bind right: (_) @bind.value)
(short_var_declaration left: (expression_list (identifier) @part) @part.of)
(range_clause left: (expression_list . (identifier) @bind) ":=" right: (_) @bind.element)
(range_clause left: (expression_list (identifier) (identifier) @bind) ":=" right: (_) @bind.indexed)
(receive_statement left: (expression_list . (identifier) @bind) ":=" right: (_) @bind.value)
(type_switch_statement alias: (expression_list (identifier) @bind))
(type_switch_statement alias: (expression_list (identifier) @narrow) (type_case . type: (_) @narrow.to . ":") @narrow.until)
(assignment_statement left: (expression_list [(identifier) @write (selector_expression field: (_) @write)]))
(inc_statement [(identifier) @write (selector_expression field: (_) @write)])
(dec_statement [(identifier) @write (selector_expression field: (_) @write)])

(import_spec !name path: (_) @import)
(import_spec name: (package_identifier) @import.alias path: (_) @import)
(import_spec name: (dot) @import.all path: (_) @import)

[(identifier) (package_identifier)] @name
(type_identifier) @name @type
(selector_expression operand: (_) @member.object field: (_) @member.name) @member
(qualified_type package: (_) @member.object name: (_) @member.name) @member
(composite_literal type: [(type_identifier) (qualified_type) (generic_type)] @member.object
  body: (literal_value (keyed_element . (literal_element (identifier) @member.name @write))))
(literal_element (literal_value (keyed_element . (literal_element (identifier) @label))))
(call_expression function: (_) @call.function) @call
(composite_literal type: (_) @call.function) @call
(composite_literal type: [(slice_type) (array_type) (map_type) (implicit_length_array_type)] @same.as) @same
; `Zero[int]()` and `One[int](1)` read like conversions.
(type_conversion_expression type: (_) @call.function) @call
(call_expression function: (index_expression operand: (_) @apply.base index: [(identifier) (selector_expression)]) @apply)
(call_expression function: (identifier) @_make arguments: (argument_list . (_) @same.as)
  (#any-of? @_make "make" "new" "append")) @same
(generic_type type: (_) @apply.base type_arguments: (_) @apply.arguments) @apply
(type_instantiation_expression type: (_) @apply.base) @apply
(map_type) @apply
(index_expression operand: (_) @index.of) @index
(slice_type element: (_) @list.of) @list
(array_type element: (_) @list.of) @list
(implicit_length_array_type element: (_) @list.of) @list
(channel_type value: (_) @list.of) @list
(unary_expression "<-" operand: (_) @index.of) @index
(unary_expression ["&" "*"] operand: (_) @same.as) @same
(slice_expression operand: (_) @same.as) @same
(type_assertion_expression type: (_) @same.as) @same
(parenthesized_expression (_) @same.as) @same
(parenthesized_type (_) @same.as) @same
(pointer_type (_) @same.as) @same
(type_elem (_) @same.as) @same
(type_constraint (_) @same.as) @same
(parameter_declaration type: (_) @same.as) @same
[(expression_list) (parameter_list)] @tuple
[(interpreted_string_literal) (raw_string_literal)] @literal.string
