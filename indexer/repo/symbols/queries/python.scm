(class_definition name: (identifier) @class) @definition
(function_definition name: (identifier) @function) @definition
(decorated_definition) @definition
(decorated_definition (decorator [(identifier) @_overload (attribute attribute: (_) @_overload)])
  (#eq? @_overload "overload")) @signature
(type_alias_statement left: (type [(identifier) @type (generic_type (identifier) @type)])) @definition
; Those inside functions are dropped later, which is cheaper than spelling out each `if` and `try` around the rest.
(assignment left: [(identifier) @variable (pattern_list (identifier) @variable)]) @definition

(class_definition body: (block . (expression_statement (string) @doc)))
(function_definition body: (block . (expression_statement (string) @doc)))

(import_statement name: [(dotted_name) @import (aliased_import name: (_) @import)])
(import_from_statement module_name: (_) @import.from)
(import_from_statement name: [
  (dotted_name (identifier) @reference) @import
  (aliased_import name: (dotted_name (identifier) @reference) @import)])
(wildcard_import) @import

(call function: [(identifier) @reference (attribute attribute: (identifier) @reference)])
(decorator [(identifier) @reference (attribute attribute: (identifier) @reference)])
(class_definition superclasses: (argument_list [
  (identifier) @reference
  (attribute attribute: (identifier) @reference)
  (subscript value: (identifier) @reference)
  (keyword_argument value: (identifier) @reference)]))
(type [
  (identifier) @reference
  (attribute attribute: (identifier) @reference)
  (generic_type (identifier) @reference)
  (binary_operator (identifier) @reference)])
(except_clause [
  (identifier) @reference
  (attribute attribute: (identifier) @reference)
  (tuple (identifier) @reference)
  (as_pattern . (identifier) @reference)])
(raise_statement . (identifier) @reference)

[(comment) (line_continuation)] @comment
(string_content) @literal
[(block) (tuple) (expression_list)] @block
; Without its brackets, an expression is told by where each operation ends.
(parenthesized_expression) @optional
[(binary_operator) (boolean_operator) (comparison_operator) (not_operator) (unary_operator)] @block
[(conditional_expression) (named_expression) (lambda) (await) (union_type)] @block
(return_statement (tuple . (_) . (_)) @optional)
(assignment right: (tuple . (_) . (_)) @optional)
(for_statement right: (tuple . (_) . (_)) @optional)
[(pattern_list) (tuple_pattern)] @block
(tuple_pattern) @optional
(with_clause "(") @optional
(class_definition superclasses: (argument_list . "(" . ")") @optional)
