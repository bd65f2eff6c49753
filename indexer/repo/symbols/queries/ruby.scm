(class name: (_) @class) @definition
(module name: (_) @module) @definition
(method name: (_) @function) @definition
(singleton_method name: (_) @method) @definition
(module body: (body_statement (method name: (_) @method)))
(alias name: (identifier) @method) @definition
(assignment left: (constant) @constant) @definition
(call !receiver method: (identifier) @_attr arguments: (argument_list (simple_symbol) @variable @sigil)
  (#match? @_attr "^([cm]|class_)?attr_(reader|writer|accessor)$")) @definition
(call !receiver method: (identifier) @_macro arguments: (argument_list . (simple_symbol) @variable @sigil)
  (#any-of? @_macro "has_many" "has_one" "belongs_to" "has_and_belongs_to_many" "attribute" "class_attribute")) @definition
(call !receiver method: (identifier) @_macro arguments: (argument_list . (simple_symbol) @method @sigil . (_))
  (#any-of? @_macro "scope" "alias_method")) @definition
(call !receiver method: (identifier) @_macro arguments: (argument_list . (simple_symbol) @method @sigil)
  (#any-of? @_macro "define_method" "define_singleton_method")) @definition
(call method: (identifier) @_runner arguments: (argument_list . [(string) (constant) (scope_resolution) (simple_symbol)] @suite)
  block: (_) (#match? @_runner "^([fx]?(describe|context|feature)|shared_(examples(_for)?|context))$")) @definition
(call method: (identifier) @_runner arguments: (argument_list . (string) @test)
  block: (_) (#match? @_runner "^[fx]?(it|specify|example|scenario|test|should)$")) @definition

(call method: (identifier) @_require arguments: (argument_list (string) @import)
  (#any-of? @_require "require" "require_relative" "load" "autoload"))

(call method: (identifier) @reference)
(constant) @reference
; A symbol names a method only in some places.
(call method: (identifier) @_macro arguments: (argument_list (simple_symbol) @reference @sigil)
  (#match? @_macro "^(\\w+_)?(before|after|around)_|^(validate|helper_method|alias_method|delegate)$"))
(call method: (identifier) @_macro arguments: (argument_list . (simple_symbol) @reference @sigil)
  (#any-of? @_macro "send" "public_send" "__send__" "method" "instance_method" "try" "respond_to?"))
(pair key: (hash_key_symbol) @_option value: (simple_symbol) @reference @sigil (#any-of? @_option "if" "unless" "with"))
(block_argument (simple_symbol) @reference @sigil)

(comment) @comment
[(string_content) (heredoc_content)] @literal
(interpolation) @block
