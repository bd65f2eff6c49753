(class name: (_) @class) @definition
(module name: (_) @module) @definition
(method name: (_) @function) @definition
(singleton_method name: (_) @method) @definition
(module body: (body_statement (method name: (_) @method)))
(alias name: (identifier) @method) @definition
(assignment left: (constant) @constant) @definition
(call method: (identifier) @_attr arguments: (argument_list (simple_symbol) @variable)
  (#any-of? @_attr "attr_reader" "attr_writer" "attr_accessor")) @definition
(call method: (identifier) @_runner arguments: (argument_list . [(string) (constant) (scope_resolution) (simple_symbol)] @suite)
  block: (_) (#match? @_runner "^([fx]?(describe|context|feature)|shared_(examples(_for)?|context))$")) @definition
(call method: (identifier) @_runner arguments: (argument_list . (string) @test)
  block: (_) (#match? @_runner "^[fx]?(it|specify|example|scenario|test|should)$")) @definition

(call method: (identifier) @_require arguments: (argument_list (string) @import)
  (#any-of? @_require "require" "require_relative" "load" "autoload"))

(call method: (identifier) @reference)
(constant) @reference

(comment) @comment
[(string_content) (heredoc_content)] @literal
(interpolation) @block
