(function_definition name: (_) @function.name) @function
(lambda body: (_) @return) @function
(class_definition name: (_) @class.name) @class
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @scope.hoisted
(block) @branch
(decorator) @decorator

(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript) (call)] @supertype))
(class_definition type_parameters: (type_parameter (type (identifier) @type_parameter)))
(function_definition type_parameters: (type_parameter (type (identifier) @type_parameter)))
(function_definition return_type: (_) @returns)
(return_statement (_) @return)
(yield . "yield" . (_) @yield)
(global_statement (identifier) @global)
(nonlocal_statement (identifier) @global)
(function_definition name: (_) @constructor (#any-of? @constructor "__init__" "__new__"))
(decorated_definition (decorator) @property (function_definition) @function
  (#match? @property "^@[\\w.]*(property|\\.setter|\\.deleter)\\b"))
(decorated_definition (decorator) @fixture (function_definition) @function (#match? @fixture "^@[\\w.]*fixture\\b"))
(decorated_definition (decorator (identifier) @static) (function_definition) @function (#eq? @static "staticmethod"))

(parameters (identifier) @bind @parameter)
(parameters . (identifier) @bind @bind.receiver)
(lambda_parameters (identifier) @bind)
(default_parameter name: (_) @bind value: (_) @bind.value) @parameter
(typed_parameter . (identifier) @bind type: (_) @bind.type) @parameter
(typed_default_parameter name: (_) @bind type: (_) @bind.type value: (_) @bind.value)
(list_splat_pattern (identifier) @bind) @bind.value @literal.tuple
(dictionary_splat_pattern (identifier) @bind) @bind.value @literal.dict

(assignment left: [(identifier) (pattern_list) (tuple_pattern) (list_pattern)] @bind right: (_) @bind.value)
(assignment left: (identifier) @bind type: (_) @bind.type (#not-match? @bind.type "\\b(TypeAlias|Final|ClassVar)$"))
(assignment type: (_) @_alias right: (_) @type (#match? @_alias "\\bTypeAlias$"))
(named_expression name: (_) @bind @bind.wide value: (_) @bind.value)
(for_statement left: [(identifier) (pattern_list) (tuple_pattern) (list_pattern)] @bind right: (_) @bind.element)
(for_in_clause left: [(identifier) (pattern_list) (tuple_pattern) (list_pattern)] @bind right: (_) @bind.element)
(with_item (as_pattern . (_) @bind.entered alias: (as_pattern_target [(identifier) (tuple)] @bind)))
(except_clause (as_pattern . (_) @bind.type alias: (as_pattern_target (identifier) @bind)))
(case_pattern (dotted_name . (identifier) @bind .))
(type_alias_statement left: (type [(identifier) @bind (generic_type (identifier) @bind)]) right: (_) @bind.type)
(pattern_list [(identifier) (tuple_pattern) (list_pattern)] @part) @part.of
(tuple_pattern [(identifier) (tuple_pattern) (list_pattern)] @part) @part.of
(list_pattern [(identifier) (tuple_pattern) (list_pattern)] @part) @part.of
(as_pattern_target (tuple (identifier) @part) @part.of)

(assignment left: (attribute object: (identifier) @field.object attribute: (_) @field) right: (_) @bind.value !type)
(assignment left: (attribute object: (identifier) @field.object attribute: (_) @field) type: (_) @bind.type)
(pattern_list (attribute object: (identifier) @field.object attribute: (_) @field @write))
(assignment left: [(identifier) @write (attribute attribute: (_) @write)])
(augmented_assignment left: [(identifier) @write (attribute attribute: (_) @write)])
(delete_statement (attribute attribute: (_) @write))

(if_statement
  condition: [
    (call function: (_) @_is arguments: (argument_list . (identifier) @narrow . (_) @narrow.to))
    (boolean_operator left: (call function: (_) @_is arguments: (argument_list . (identifier) @narrow . (_) @narrow.to)) "and")]
  consequence: (_) @narrow.until (#eq? @_is "isinstance"))
(elif_clause condition: (call function: (_) @_is arguments: (argument_list . (identifier) @narrow . (_) @narrow.to))
  consequence: (_) @narrow.until (#eq? @_is "isinstance"))
(assert_statement . (call function: (_) @_is arguments: (argument_list . (identifier) @narrow . (_) @narrow.to))
  (#eq? @_is "isinstance"))

(import_statement name: [(dotted_name) @import (aliased_import name: (_) @import alias: (_) @import.alias)])
(import_from_statement module_name: (_) @import name: [
  (dotted_name (identifier) @import.name)
  (aliased_import name: (dotted_name (identifier) @import.name) alias: (_) @import.alias)])
(import_from_statement module_name: (_) @import (wildcard_import) @import.all)

(identifier) @name
(keyword_argument name: (_) @label)
(attribute object: (_) @member.object attribute: (_) @member.name) @member
(member_type . (_) @member.object (identifier) @member.name .) @member
(call function: (identifier) @_super (#eq? @_super "super")) @super
(call function: (_) @call.function (#not-eq? @call.function "super")) @call
(decorator [(identifier) (attribute)] @call.function) @call
(call function: (_) @_cast arguments: (argument_list . (_) @same.as @type) (#match? @_cast "^(\\w+\\.)?cast$")) @same
(call function: (_) @_same arguments: (argument_list . (_) @same.as)
  (#any-of? @_same "sorted" "reversed" "list" "set" "tuple" "iter" "copy.copy" "copy.deepcopy" "deepcopy")) @same
(call function: (_) @_next arguments: (argument_list . (_) @index.of) (#eq? @_next "next")) @index
(call function: (_) @_count arguments: (argument_list . (_) @counted.of) (#eq? @_count "enumerate")) @counted
(call function: (_) @_variable arguments: (argument_list . (string) @same.as @unknown) (#match? @_variable "TypeVar$")) @same
(call function: (_) @_variable arguments: (argument_list (keyword_argument name: (_) @_bound value: (_) @same.as))
  (#match? @_variable "TypeVar$") (#eq? @_bound "bound")) @same
(type [(identifier) (attribute)] @self (#match? @self "^(\\w+\\.)?Self$"))
(function_definition
  parameters: (parameters . (typed_parameter (identifier) @_self type: (type (identifier) @_own)))
  return_type: (type (identifier) @self) (#eq? @_self "self") (#eq? @_own @self))
(subscript value: (_) @index.of) @index
(generic_type . (_) @apply.base (type_parameter) @apply.arguments) @apply
(type (_) @same.as) @same @type
(type (string (string_content) @same.as @name) @same (#match? @name "^\\w+$"))
(type (subscript subscript: (string (string_content) @same.as @name) @same (#match? @name "^\\w+$")))
(type (string) @unknown)
(type (string (string_content) @quoted) (#match? @quoted "^[\\w.]+[.\\[| ][\\w.\\[\\]|, ]+$"))
(generic_type (identifier) @_literal (type_parameter (type (string (string_content) @label))) (#eq? @_literal "Literal"))
(subscript value: (_) @_literal subscript: (string (string_content) @label) (#match? @_literal "\\bLiteral$"))
(type (binary_operator left: (_) @same.as right: (_) @same.as) @same)
(binary_operator left: (binary_operator left: (_) @same.as "|" right: (_) @same.as) @same "|")
(union_type (_) @same.as) @same
(parenthesized_expression (_) @same.as) @same
(await (_) @same.as) @same
(assignment right: (assignment right: (_) @same.as) @same)
(named_expression value: (_) @same.as) @same
(boolean_operator left: (_) @same.as right: (_) @same.as) @same
(conditional_expression . (_) @same.as (_) (_) @same.as .) @same
[(list) (set)] @list
(list_comprehension body: (_) @list.of) @list
(generator_expression body: (_) @list.of) @list
[(tuple) (expression_list)] @tuple
[(string) (concatenated_string)] @literal.str
[(dictionary) (dictionary_comprehension)] @literal.dict
(none) @literal.null
