; What JavaScript and TypeScript share.
(function_declaration name: (_) @function.name) @function
(generator_function_declaration name: (_) @function.name) @function
(method_definition name: [(property_identifier) (private_property_identifier)] @function.name) @function
[(function_expression) (generator_function) (method_definition)] @function
(return_statement (function_expression name: (_) @function.name))
(function_expression name: (_) @label)
(arrow_function) @function @arrow
(class_declaration name: (_) @class.name) @class
(class) @class
(object) @object
[(statement_block) (for_statement) (for_in_statement) (catch_clause) (switch_body)] @scope
(statement_block) @branch
(decorator) @decorator

(class_body (method_definition name: (_) @constructor (#eq? @constructor "constructor")))
(method_definition ["get" "set"] name: (_) @property)
(return_statement (_) @return)
(arrow_function body: (expression) @return)
(yield_expression . "yield" . (_) @yield)

; Vue's options give a component the members of these.
((pair key: (_) @_option value: (object) @supertype @mixin) (#any-of? @_option "methods" "computed" "props"))

(arrow_function parameter: (_) @bind @parameter)
(variable_declarator name: (_) @bind)
(variable_declarator name: (_) @bind value: (_) @bind.value)
(variable_declaration (variable_declarator name: (_) @bind @bind.wide))
(for_in_statement kind: _ left: (_) @bind "of" right: (_) @bind.element)
(for_in_statement kind: _ left: (_) @bind "in")
(catch_clause parameter: (_) @bind)
(pair key: (property_identifier) @bind value: (_) @bind.value)
(object (shorthand_property_identifier) @bind @bind.value @bind.alias)
(object (spread_element (_) @supertype))
(object_pattern (shorthand_property_identifier_pattern) @part @part.name) @part.of
(object_pattern (object_assignment_pattern left: (shorthand_property_identifier_pattern) @part @part.name)) @part.of
(object_pattern (pair_pattern key: (_) @part.name value: (_) @part)) @part.of
(object_pattern . (rest_pattern) @part .) @part.of
(object_pattern (rest_pattern (identifier) @bind))
(array_pattern (_) @part) @part.of
(assignment_pattern left: (_) @part) @part.of
(rest_pattern (identifier) @part) @part.of

(if_statement
  condition: (parenthesized_expression [
    (binary_expression left: (identifier) @narrow "instanceof" right: (_) @narrow.to)
    (binary_expression left: (binary_expression left: (identifier) @narrow "instanceof" right: (_) @narrow.to) "&&")])
  consequence: (_) @narrow.until)
(assignment_expression left: (identifier) @assign right: (_) @bind.value)
(assignment_expression left: (member_expression object: (this) @field.object property: (_) @field) right: (_) @bind.value)
(assignment_expression left: [(identifier) @write (member_expression property: (_) @write)])
(augmented_assignment_expression left: [(identifier) @write (member_expression property: (_) @write)])
(update_expression argument: [(identifier) @write (member_expression property: (_) @write)])
; `Queue.prototype.push = function () {}` and `app.use = function () {}`.
(assignment_expression
  left: (member_expression
    object: [(identifier) @owner (member_expression object: (identifier) @owner property: (_) @_prototype)]
    property: (_) @function.name)
  right: [(function_expression) (arrow_function) (generator_function)] @function
  (#eq? @_prototype "prototype") (#not-match? @owner "^(exports|module|window|globalThis)$"))

(function_declaration name: (_) @owner body: (statement_block (expression_statement (assignment_expression
  left: (member_expression object: (this) property: (_) @function.name)
  right: [(function_expression) (arrow_function)] @function))))

(import_statement (import_clause (identifier) @import.default) source: (_) @import)
(import_statement (import_clause (namespace_import (identifier) @import.alias)) source: (_) @import)
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @import.name alias: (_)? @import.alias))) source: (_) @import)
(export_statement
  (export_clause (export_specifier name: (_) @import.name alias: (_)? @import.alias)) source: (_) @import) @export
(export_statement (namespace_export (_) @import.alias) source: (_) @import) @export
(export_statement "*" @import.all source: (_) @import)
(export_statement (export_clause (export_specifier name: (_) @export !alias)) !source) @import.statement
(export_statement (export_clause (export_specifier name: (_) @bind.value alias: (_) @bind @bind.alias)) !source)
  @export @import.statement
(export_statement declaration: (_)) @export
(export_statement "default" @bind @bind.default @bind.alias value: (_) @bind.value) @export
(export_statement "default" @bind @bind.default @bind.alias declaration: (_) @bind.value)

(call_expression function: (identifier) @_require arguments: (arguments . (string) @module.path)
  (#eq? @_require "require")) @module
(call_expression function: (import) arguments: (arguments . (string) @module.path)) @module
(variable_declarator
  name: (_) @bind @bind.alias
  value: [
    (call_expression function: (identifier) @_require)
    (member_expression object: (call_expression function: (identifier) @_require))
    (await_expression (call_expression function: (import) @_require))]
  (#any-of? @_require "require" "import")) @import.statement
(assignment_expression
  left: (member_expression) @bind @bind.default @bind.alias @bind.top right: (_) @bind.value
  (#eq? @bind "module.exports")) @export
(assignment_expression left: (_) @_exports right: (object (pair key: (property_identifier) @bind @bind.alias value: (identifier)))
  (#eq? @_exports "module.exports"))
(assignment_expression
  left: (_) @_exports right: [(function_expression name: (_) @function.name) (class name: (_) @class.name)]
  (#eq? @_exports "module.exports"))
(assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @bind @bind.top) right: (_) @bind.value
  (#any-of? @_exports "exports" "module.exports")) @export
(assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @bind @bind.alias) right: (identifier)
  (#any-of? @_exports "exports" "module.exports"))

[(identifier) (shorthand_property_identifier)] @name
(this) @self
(super) @super
(member_expression object: (_) @member.object property: (_) @member.name) @member
(member_expression object: (_) @same.as property: (_) @_prototype (#eq? @_prototype "prototype")) @same
(call_expression function: [(identifier) (member_expression) (call_expression) (parenthesized_expression) (await_expression)
  (subscript_expression)] @call.function arguments: (_) @call.arguments (#not-eq? @call.function "require")) @call
(call_expression function: (member_expression object: (_) @same.as property: (_) @_bind) (#eq? @_bind "bind")) @same
(call_expression function: (_) @_assign arguments: (arguments (_) @same.as)
  (#any-of? @_assign "Object.assign" "Object.freeze" "Object.create" "Promise.resolve")) @same
(new_expression constructor: (_) @call.function arguments: (_)? @call.arguments) @call
(decorator [(identifier) (member_expression)] @call.function) @call
(spread_element) @spread
(subscript_expression object: (_) @index.of) @index
(parenthesized_expression (_) @same.as) @same
(await_expression (_) @same.as) @same
(assignment_expression right: (_) @same.as) @same
(ternary_expression consequence: (_) @same.as alternative: (_) @same.as) @same
(binary_expression left: (_) @same.as operator: ["||" "??"] right: (_) @same.as) @same
(binary_expression operator: "&&" right: (_) @same.as) @same
(array) @list
[(string) (template_string)] @literal.string
(regex) @literal.RegExp
[(null) (undefined)] @literal.null
