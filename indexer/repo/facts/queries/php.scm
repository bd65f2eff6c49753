(namespace_definition name: (_) @package)
[(class_declaration name: (_) @class.name) (trait_declaration name: (_) @class.name) (enum_declaration name: (_) @class.name)
  (anonymous_class)] @class
(interface_declaration name: (_) @class.name @interface) @class
[(function_definition name: (_) @function.name) (method_declaration name: (_) @function.name)] @function
[(anonymous_function) (arrow_function)] @function @arrow
(method_declaration name: (_) @constructor (#eq? @constructor "__construct"))
(attribute_list) @decorator

[(base_clause (_) @supertype) (class_interface_clause (_) @supertype) (use_declaration [(name) (qualified_name)] @supertype)]
(_ return_type: (_) @returns)
(return_statement (_) @return)

; A variable keeps its `$`, so that it hides no function; a property is named without.
[(simple_parameter type: (_)? @bind.type name: (_) @bind) (property_promotion_parameter type: (_)? @bind.type name: (_) @bind)
  (variadic_parameter name: (_) @bind) (catch_clause type: (_) @bind.type name: (_) @bind)]
(assignment_expression left: (variable_name) @bind right: (_) @bind.value)
(foreach_statement . (_) @bind.indexed . [(variable_name) @bind (pair (variable_name) @bind .)])
(property_declaration type: (_)? @bind.type (property_element name: (variable_name (name) @bind)))
(property_promotion_parameter type: (_)? @bind.type name: (variable_name (name) @field))
(assignment_expression
  left: (member_access_expression object: (variable_name) @field.object name: (name) @field) right: (_) @bind.value)
[(const_element . (name) @bind) (enum_case name: (_) @bind)]
(assignment_expression left: (member_access_expression name: (_) @write))
(augmented_assignment_expression left: (member_access_expression name: (_) @write))
(update_expression (member_access_expression name: (_) @write))

(namespace_use_clause (qualified_name (namespace_name) @import (name) @import.name) alias: (_)? @import.alias)
(namespace_use_declaration (namespace_name) @import
  body: (_ (namespace_use_clause . (name) @import.name alias: (_)? @import.alias)))

[(name) (variable_name)] @name
(named_type) @type
[(namespace_name (name) @label) (argument name: (_) @label)]
(variable_name (name) @unparsed)
((variable_name) @self @label (#eq? @self "$this"))
([(relative_scope) (name)] @self @label (#any-of? @self "self" "static"))
((relative_scope) @super (#eq? @super "parent"))
[(member_access_expression object: (_) @member.object name: (name) @member.name)
  (nullsafe_member_access_expression object: (_) @member.object name: (name) @member.name)
  (class_constant_access_expression . (_) @member.object . (name) @member.name (#not-eq? @member.name "class"))
  (scoped_property_access_expression scope: (_) @member.object name: (_) @member.name @sigil)] @member
[(member_call_expression object: (_) @member.object name: (name) @member.name @call.function)
  (nullsafe_member_call_expression object: (_) @member.object name: (name) @member.name @call.function)
  (scoped_call_expression scope: (_) @member.object name: (name) @member.name @call.function)
  (function_call_expression function: (_) @call.function)
  (object_creation_expression [(name) (qualified_name)] @call.function)] @call
(qualified_name . "\\" . (namespace_name) @member.object @module @module.path (name) @member.name)
(subscript_expression . (_) @index.of) @index
[(qualified_name (name) @same.as) (named_type (_) @same.as) (optional_type (_) @same.as) (union_type (_) @same.as)
  (type_list (_) @same.as) (parenthesized_expression (_) @same.as) (clone_expression (_) @same.as)] @same
