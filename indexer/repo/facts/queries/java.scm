(package_declaration [(identifier) (scoped_identifier)] @package)
(class_declaration name: (_) @class.name) @class
(record_declaration name: (_) @class.name) @class
(enum_declaration name: (_) @class.name) @class
(interface_declaration name: (_) @class.name @interface) @class
(annotation_type_declaration name: (_) @class.name) @class
(object_creation_expression type: (_) @supertype (class_body) @class)
(enum_constant body: (class_body) @class)
(method_declaration type: (_) @returns name: (_) @function.name) @function
(annotation_type_element_declaration type: (_) @returns name: (_) @function.name) @function
(constructor_declaration name: (_) @function.name @constructor) @function
(compact_constructor_declaration name: (_) @label) @function
(lambda_expression) @function @arrow
[(block) (for_statement) (enhanced_for_statement) (catch_clause) (try_with_resources_statement) (switch_block)] @scope
(modifiers [(annotation) (marker_annotation)] @decorator)

(superclass (_) @supertype)
(super_interfaces (type_list (_) @supertype))
(extends_interfaces (type_list (_) @supertype))
(type_parameter (type_identifier) @type_parameter)
(type_parameter (type_identifier) @type_parameter (type_bound (_) @type_parameter.bound))

(formal_parameter type: (_) @parameter.type name: (_) @bind !dimensions) @parameter
(formal_parameter type: (_) @list.of name: (_) @bind dimensions: (_) @list @list.dimensions @parameter.type) @parameter
(spread_parameter (_) @list.of . "..." (variable_declarator name: (_) @bind) @list @parameter.type @parameter.rest) @parameter
(lambda_expression parameters: (identifier) @bind @parameter)
(inferred_parameters (identifier) @bind @parameter)
(catch_formal_parameter (catch_type) @bind.type name: (_) @bind)
(field_declaration type: (_) @bind.type declarator: (variable_declarator name: (_) @bind !dimensions))
(constant_declaration type: (_) @bind.type declarator: (variable_declarator name: (_) @bind !dimensions))
(local_variable_declaration type: (_) @bind.type declarator: (variable_declarator name: (_) @bind !dimensions)
  (#not-eq? @bind.type "var"))
(local_variable_declaration type: (_) @_var declarator: (variable_declarator name: (_) @bind value: (_) @bind.value)
  (#eq? @_var "var"))
(_ type: (_) @list.of declarator: (variable_declarator name: (_) @bind dimensions: (_) @list @list.dimensions @bind.type))
(enhanced_for_statement type: (_) @bind.type name: (_) @bind (#not-eq? @bind.type "var"))
(enhanced_for_statement type: (_) @_var name: (_) @bind value: (_) @bind.element (#eq? @_var "var"))
(resource type: (_) @bind.type name: (_) @bind (#not-eq? @bind.type "var"))
(resource type: (_) @_var name: (_) @bind value: (_) @bind.value (#eq? @_var "var"))
(instanceof_expression right: (_) @bind.type name: (_) @bind)
(type_pattern . (_) @bind.type (identifier) @bind)
(enum_declaration name: (_) @bind.type body: (enum_body (enum_constant name: (_) @bind)))
(assignment_expression left: [(identifier) @write (field_access field: (_) @write)])
(update_expression [(identifier) @write (field_access field: (_) @write)])

(import_declaration (scoped_identifier scope: (_) @import name: (_) @import.name) .)
(import_declaration [(identifier) (scoped_identifier)] @import (asterisk) @import.all)

(identifier) @name
(type_identifier) @name @type
(labeled_statement (identifier) @label)
(break_statement (identifier) @label)
(continue_statement (identifier) @label)
(element_value_pair key: (_) @label)
(annotation name: (_) @type)
(marker_annotation name: (_) @type)
(this) @self
(super) @super
(field_access object: (_) @member.object field: (identifier) @member.name) @member
(field_access object: (_) @same.as field: (this)) @same
(scoped_type_identifier . (_) @member.object (type_identifier) @member.name .) @member
(method_invocation object: (_) @member.object name: (_) @member.name)
(method_invocation name: (_) @call.function arguments: (_) @call.arguments) @call
(method_reference . (_) @member.object (identifier) @member.name @method .)
(method_reference) @literal.lambda
(object_creation_expression type: (_) @call.function arguments: (_) @call.arguments) @call
(object_creation_expression (class_body) @same.as) @same
(generic_type . (_) @apply.base (type_arguments) @apply.arguments) @apply
(array_access array: (_) @index.of) @index
(array_type element: (_) @list.of dimensions: (_) @list.dimensions) @list
(array_creation_expression type: (_) @list.of dimensions: (_)+ @list.dimensions) @list
(cast_expression type: (_) @same.as) @same
(parenthesized_expression (_) @same.as) @same
(ternary_expression consequence: (_) @same.as alternative: (_) @same.as) @same
(assignment_expression left: (_) @same.as) @same
(update_expression (_) @same.as) @same
(unary_expression operand: (_) @same.as) @same
(wildcard "extends" (_) @same.as) @same
(annotated_type (_) @same.as .) @same
(catch_type (_) @same.as) @same
(binary_expression left: (_) @arithmetic.left operator: ["+" "-" "*" "/" "%" "&" "|" "^"] right: (_) @arithmetic.right) @arithmetic
(binary_expression left: (_) @same.as operator: ["<<" ">>" ">>>"]) @same
(binary_expression operator: ["==" "!=" "<" ">" "<=" ">=" "&&" "||"]) @literal.boolean
[(integral_type) (floating_point_type) (boolean_type) (void_type)] @builtin
([(decimal_integer_literal) (hex_integer_literal) (octal_integer_literal) (binary_integer_literal)] @literal.long
  (#match? @literal.long "[lL]$"))
([(decimal_integer_literal) (hex_integer_literal) (octal_integer_literal) (binary_integer_literal)] @literal.int
  (#not-match? @literal.int "[lL]$"))
((decimal_floating_point_literal) @literal.float (#match? @literal.float "[fF]$"))
((decimal_floating_point_literal) @literal.double (#not-match? @literal.double "[fF]$"))
[(true) (false) (instanceof_expression)] @literal.boolean
(character_literal) @literal.char
(string_literal) @literal.String
(class_literal (_) @argument) @literal.Class
(null_literal) @literal.null
