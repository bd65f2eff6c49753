(class name: [(constant) @class.name @partial (scope_resolution name: (_) @class.name @partial)]) @class
(module "module" @namespace name: [(constant) @class.name @partial (scope_resolution name: (_) @class.name @partial)]) @class
[(method name: (_) @function.name) (singleton_method name: (_) @function.name)] @function
[(block) (do_block) (lambda)] @scope
[(then) (else) (do)] @branch
(method name: (_) @constructor (#eq? @constructor "initialize"))
(superclass (_) @supertype)
(class body: (_ (call !receiver method: (_) @_mixin arguments: (_ [(constant) (scope_resolution)] @supertype))
  (#any-of? @_mixin "include" "prepend" "extend")))
(module body: (_ (call !receiver method: (_) @_mixin arguments: (_ [(constant) (scope_resolution)] @supertype))
  (#any-of? @_mixin "include" "prepend" "extend")))
(return (argument_list . (_) @return .))
(method body: (body_statement (_) @return .))
(singleton_method body: (body_statement (_) @return .))

[(method_parameters (identifier) @bind) (block_parameters (identifier) @bind) (lambda_parameters (identifier) @bind)
  (destructured_parameter (identifier) @bind) (left_assignment_list (identifier) @bind) (exception_variable (identifier) @bind)
  (splat_parameter name: (_) @bind) (hash_splat_parameter name: (_) @bind) (block_parameter name: (_) @bind)
  (optional_parameter name: (_) @bind value: (_) @bind.value) (keyword_parameter name: (_) @bind value: (_)? @bind.value)
  (for pattern: (identifier) @bind value: (in (_) @bind.element))]
(assignment left: [(identifier) (constant)] @bind right: (_) @bind.value)
(operator_assignment left: (identifier) @bind "||=" right: (_) @bind.value)
(assignment left: (instance_variable) @field @write right: (_) @bind.value)
(operator_assignment left: (instance_variable) @field @write right: (_) @bind.value)
(call !receiver method: (_) @_attr arguments: (argument_list (simple_symbol) @field @label @sigil)
  (#match? @_attr "^attr_(reader|writer|accessor)$"))
(assignment left: (call method: (_) @write))
(operator_assignment left: (call method: (_) @write))

(call method: (_) @_require arguments: (argument_list . (string . (string_content) @import @import.all .))
  (#eq? @_require "require_relative"))

[(identifier) (constant)] @name
(self) @self
(instance_variable) @member.name @member.own @sigil
(instance_variable) @value
(call receiver: (_) @member.object method: (identifier) @member.name (#not-match? @member.name "^(new|class)$")) @member
(call receiver: (_) @call.function method: (identifier) @label (#eq? @label "new")) @call
(call receiver: (_) @same.as method: (identifier) @_own (#any-of? @_own "class" "dup" "clone" "freeze" "tap")) @same
(call !receiver method: (_) @call.function) @call
(scope_resolution scope: (_) @member.object name: (_) @member.name) @member
; A symbol names a method only in some places.
(call !receiver method: (_) @_macro arguments: (argument_list [
  (simple_symbol) @member.name @member.own @sigil
  (pair key: (_) @_option value: (simple_symbol) @member.name @member.own @sigil)])
  (#match? @_macro "^(\\w+_)?(before|after|around)_|^(validate|helper_method|method|send|rescue_from)$")
  (#any-of? @_option "if" "unless" "with"))
(block_argument (simple_symbol) @member.name @sigil)
(simple_symbol) @value
(element_reference object: (_) @index.of) @index
[(parenthesized_statements (_) @same.as .) (assignment right: (_) @same.as) (operator_assignment right: (_) @same.as)
  (binary left: (_) @same.as "||" right: (_) @same.as)] @same
(array) @list
(string) @literal.String
(hash) @literal.Hash
(nil) @literal.null
