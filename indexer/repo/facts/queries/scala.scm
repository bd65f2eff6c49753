(package_clause name: (_) @package)
[(class_definition name: (_) @class.name) (object_definition name: (_) @class.name) (enum_definition name: (_) @class.name)
  (full_enum_case name: (_) @class.name) (instance_expression (template_body))] @class
(trait_definition name: (_) @class.name @interface) @class
(type_definition name: (_) @class.name) @class
(type_definition type: (_) @supertype @transparent) @class
[(function_definition name: (_) @function.name) (function_declaration name: (_) @function.name) (given_definition)] @function
(lambda_expression) @function @arrow
[(block) (indented_block) (for_expression) (case_clause)] @scope
(annotation) @decorator

(extends_clause type: (_) @supertype)
(instance_expression . (_) @supertype (template_body))
(type_parameters name: (identifier) @type_parameter)
(type_parameters name: (identifier) @type_parameter . bound: (upper_bound type: (_) @type_parameter.bound))
[(covariant_type_parameter name: (_) @type_parameter) (contravariant_type_parameter name: (_) @type_parameter)]
(_ return_type: (_) @returns)
(function_definition body: [(block (_) @return .) (indented_block (_) @return .) (instance_expression) @return (call_expression) @return])

[(parameter name: (_) @bind type: (_) @bind.type) (class_parameter name: (_) @bind type: (_) @bind.type)
  (binding name: (_) @bind type: (_)? @bind.type) (typed_pattern pattern: (identifier) @bind type: (_) @bind.type)
  (val_declaration name: (_) @bind type: (_) @bind.type) (var_declaration name: (_) @bind type: (_) @bind.type)
  (lambda_expression parameters: (identifier) @bind) (simple_enum_case name: (_) @bind)]
(val_definition pattern: (identifier) @bind type: (_)? @bind.type value: (_) @bind.value)
(var_definition pattern: (identifier) @bind type: (_)? @bind.type value: (_) @bind.value)
(enumerator . (identifier) @bind "<-" (_) @bind.element)
(enumerator . (identifier) @bind "=" (_) @bind.value)
([(tuple_pattern (identifier) @bind) (case_class_pattern pattern: (identifier) @bind) (case_clause pattern: (identifier) @bind)
  (infix_pattern left: (identifier) @bind) (infix_pattern right: (identifier) @bind)] (#match? @bind "^[a-z]"))
(assignment_expression left: [(identifier) @write (field_expression field: (_) @write)])

(import_declaration . (identifier) @import @import.first [
  (identifier) @import.name
  (namespace_wildcard) @import.all
  (as_renamed_identifier name: (_) @import.name alias: (identifier) @import.alias)
  (namespace_selectors [(identifier) @import.name (_ name: (_) @import.name alias: (identifier) @import.alias)])] .)
(import_declaration (identifier) @label)

(identifier) @name
(type_identifier) @name @type
(arguments (assignment_expression left: (identifier) @label))
(arguments (identifier) @value)
((identifier) @self @label (#eq? @self "this"))
((identifier) @super @label (#eq? @super "super"))
(field_expression value: (_) @member.object field: (_) @member.name) @member
(stable_type_identifier . (_) @member.object (type_identifier) @member.name) @member
(stable_identifier . (_) @member.object (identifier) @member.name .) @member
(infix_expression left: (_) @member.object operator: (identifier) @member.name @call.function) @call
(call_expression function: (_) @call.function) @call
(instance_expression . [(type_identifier) (stable_type_identifier) (generic_type)] @call.function) @call
(generic_type type: (_) @apply.base type_arguments: (_) @apply.arguments) @apply
[(generic_function function: (_) @same.as) (parenthesized_expression (_) @same.as)] @same
(string) @literal.String
