(function_item name: (_) @function.name) @function
(function_signature_item name: (_) @function.name) @function
(closure_expression) @function @arrow
(struct_item name: (_) @class.name) @class
(union_item name: (_) @class.name) @class
(enum_item name: (_) @class.name) @class
(trait_item name: (_) @class.name @interface) @class
(mod_item name: (_) @class.name body: (_) @namespace) @class
(impl_item type: (_) @owner) @class
(impl_item trait: (_) @supertype) @class
(type_item name: (_) @class.name type: (_) @supertype @transparent) @class
[(block) (for_expression) (if_expression) (while_expression) (match_arm) (function_type)] @scope
(enum_variant body: (_) @scope)
(attribute_item) @decorator
[(token_tree) (macro_definition) (attribute_item) (inner_attribute_item)] @unparsed

(trait_item bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @supertype))
(type_parameter name: (_) @type_parameter)
(type_parameter name: (_) @type_parameter bounds: (trait_bounds (_) @type_parameter.bound))
(where_predicate left: (type_identifier) @type_parameter bounds: (trait_bounds (_) @type_parameter.bound))
(function_item return_type: (_) @returns)
(function_signature_item return_type: (_) @returns)

(parameter pattern: (identifier) @bind type: (_) @bind.type)
(closure_parameters (identifier) @bind)
(let_declaration pattern: (identifier) @bind)
(let_declaration pattern: (identifier) @bind type: (_) @bind.type)
(let_declaration pattern: (identifier) @bind value: (_) @bind.value)
(for_expression pattern: (identifier) @bind value: (_) @bind.element)
(field_declaration name: (_) @bind type: (_) @bind.type)
(const_item name: (_) @bind type: (_) @bind.type)
(static_item name: (_) @bind type: (_) @bind.type)
(enum_item name: (_) @bind.type body: (_ (enum_variant name: (_) @bind)))
(associated_type name: (_) @bind)
; In a pattern, only its case tells a binding from a constant.
([(tuple_pattern (identifier) @bind) (slice_pattern (identifier) @bind) (match_pattern . (identifier) @bind)
  (ref_pattern (identifier) @bind) (mut_pattern (identifier) @bind) (reference_pattern (identifier) @bind)
  (captured_pattern . (identifier) @bind) (tuple_struct_pattern (identifier) @bind) (field_pattern pattern: (identifier) @bind)]
  (#match? @bind "^[a-z_]"))
(shorthand_field_identifier) @bind
(_ pattern: (tuple_struct_pattern type: (identifier) @_wrapper . (identifier) @bind .) value: (_) @bind.value
  (#any-of? @_wrapper "Some" "Ok"))
(assignment_expression left: [(identifier) @write (field_expression field: (_) @write)])
(compound_assignment_expr left: [(identifier) @write (field_expression field: (_) @write)])

; A path is an expression, and `use` gives it a name.
(use_declaration) @import.statement
(mod_item name: (_) @import !body)
([(crate) (super)] @module @module.path)
(scoped_identifier path: (self) @module @module.path)
(scoped_use_list path: (self) @module @module.path)
(use_declaration argument: (scoped_identifier name: (identifier) @bind @bind.alias @bind.value))
(use_list [(identifier) @bind @bind.alias @bind.value (scoped_identifier name: (identifier) @bind @bind.alias @bind.value)])
(scoped_use_list path: (scoped_identifier name: (_) @bind @bind.alias @bind.value) list: (use_list (self)))
(use_as_clause path: (_) @bind.value alias: (_) @bind @bind.alias)
(use_wildcard (_) @import.members)
(scoped_use_list path: (_) @import.members list: (use_list (use_wildcard) @_all (#eq? @_all "*")))
(scoped_use_list path: (_) @member.object list: (use_list [
  (identifier) @member.name
  (use_wildcard (identifier) @member.name)
  (_ path: (identifier) @member.name)
  (_ path: (scoped_identifier path: (identifier) @member.name))
  (_ path: (scoped_identifier path: (scoped_identifier path: (identifier) @member.name)))]))

((identifier) @name (#not-eq? @name "Self"))
((type_identifier) @name @type (#not-eq? @name "Self"))
([(identifier) (type_identifier)] @self (#eq? @self "Self"))
(field_expression value: (self) @self)
(let_declaration value: (self) @self)
[(lifetime (_) @label) (label (_) @label)]
(field_expression value: (_) @member.object field: (field_identifier) @member.name) @member
(scoped_identifier path: (_) @member.object name: (identifier) @member.name) @member
(scoped_type_identifier path: (_) @member.object name: (_) @member.name) @member
(struct_expression name: (_) @member.object body: (_ (field_initializer field: (field_identifier) @member.name @write)))
(call_expression function: (_) @call.function) @call
(struct_expression name: (_) @call.function) @call
(macro_invocation macro: (_) @call.function) @call
(generic_type type: (_) @apply.base type_arguments: (_) @apply.arguments) @apply
(generic_function function: (_) @same.as) @same
(index_expression . (_) @index.of) @index
(array_type element: (_) @list.of) @list
(reference_type type: (_) @same.as) @same
(pointer_type type: (_) @same.as) @same
(abstract_type trait: (_) @same.as) @same
(dynamic_type trait: (_) @same.as) @same
(bounded_type (_) @same.as) @same
(reference_expression value: (_) @same.as) @same
(type_cast_expression type: (_) @same.as) @same
[(unary_expression "*" (_) @same.as) (try_expression (_) @same.as) (await_expression (_) @same.as)
  (parenthesized_expression (_) @same.as)] @same
(call_expression function: [(field_expression value: (_) @same.as field: (_) @_own) (scoped_identifier path: (_) @same.as name: (_) @_own)]
  (#any-of? @_own "unwrap" "expect" "clone" "as_ref" "as_mut" "borrow" "borrow_mut" "default")) @same
(call_expression function: (_) @_wrap arguments: (arguments . (_) @same.as .)
  (#match? @_wrap "^(Some|Ok|(Box|Rc|Arc|RefCell)::new)$")) @same
(primitive_type) @builtin
[(string_literal) (raw_string_literal)] @literal.str
