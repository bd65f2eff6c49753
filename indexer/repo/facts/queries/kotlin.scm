(package_header (qualified_identifier) @package)
[(class_declaration name: (_) @class.name) (object_declaration name: (_) @class.name) (object_literal)] @class
(class_declaration "interface" @interface)
(type_alias type: (_) @class.name "=" (_) @supertype @transparent) @class
(enum_entry (class_body) @class)
(function_declaration name: (_) @function.name) @function
(function_declaration [(user_type) (nullable_type)] @owner name: (_)) @function
[(secondary_constructor) (getter) (setter) (anonymous_function) (anonymous_initializer) (function_type)] @function
(lambda_literal) @function @arrow
[(block) (for_statement) (catch_block) (when_expression)] @scope
(modifiers (annotation) @decorator)

(delegation_specifier [(user_type) @supertype (constructor_invocation (user_type) @supertype) (explicit_delegation . (_) @supertype)])
(type_parameter (identifier) @type_parameter)
(type_parameter (identifier) @type_parameter (user_type) @type_parameter.bound)
(function_declaration (function_value_parameters) . [(user_type) (nullable_type)] @returns)
(function_body "=" (_) @return)

[(parameter . (identifier) @bind (_) @bind.type) (variable_declaration (identifier) @bind (_)? @bind.type)
  (class_parameter (identifier) @bind . ":" . (_) @bind.type) (catch_block (identifier) @bind . ":" . (_) @bind.type)]
(property_declaration (variable_declaration (identifier) @bind) "=" . (_) @bind.value)
(for_statement (variable_declaration (identifier) @bind) "in" . (_) @bind.element)
(enum_entry . (identifier) @bind)
(assignment left: [(identifier) @write (navigation_expression (identifier) @write .)])

(import (qualified_identifier . (_) @import @import.first (identifier) @import.name .) . (identifier)? @import.alias) @import.statement
(import (qualified_identifier) @import "*" @import.all)
(import (qualified_identifier (_) @label))

(identifier) @name
(user_type) @type
(value_argument . (identifier) @label "=")
(this_expression) @self
(super_expression) @super
(navigation_expression . (_) @member.object (identifier) @member.name .) @member
(callable_reference . (_) @member.object (identifier) @member.name .) @member
(user_type . (identifier) @member.object . (identifier) @member.name)
(infix_expression . (_) @member.object . (identifier) @member.name @call.function) @call
(call_expression . (_) @call.function) @call
(call_expression . (call_expression) @same.as (annotated_lambda)) @same
(user_type (identifier) @same.as .) @same
(user_type (identifier) @apply.base . (type_arguments) @apply.arguments .) @apply
(index_expression . (_) @index.of) @index
[(nullable_type (user_type) @same.as) (type_projection (_) @same.as .) (parenthesized_expression (_) @same.as)
  (as_expression right: (_) @same.as) (unary_expression argument: (_) @same.as "!!") (binary_expression left: (_) @same.as "?:")] @same
[(string_literal) (multiline_string_literal)] @literal.String
