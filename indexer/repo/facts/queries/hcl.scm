; A resource is a member of its type, so that `bucket.main` is not `queue.main`.
(config_file (body (block . (identifier) @_kind .
  (string_lit (template_literal) @class.name @partial) . (string_lit (template_literal) @bind)
  (#any-of? @_kind "resource" "data" "ephemeral")) @class))
(config_file (body (block . (identifier) @_kind . (string_lit (template_literal) @bind) . (block_start)
  (#any-of? @_kind "variable" "module"))))
(config_file (body (block . (identifier) @_kind (body (attribute . (identifier) @bind)) (#eq? @_kind "locals"))))

((variable_expr (identifier) @_root) . (get_attr (identifier) @name) (#any-of? @_root "var" "local" "module"))
((variable_expr (identifier) @name @member.object @label) . (get_attr (identifier) @member.name)
  (#not-match? @name "^(var|local|module|data|each|count|path|self|terraform)$"))
((variable_expr (identifier) @_root) . (get_attr (identifier) @name @member.object @label) . (get_attr (identifier) @member.name)
  (#eq? @_root "data"))
