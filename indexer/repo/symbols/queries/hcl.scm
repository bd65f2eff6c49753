(config_file (body (block . (identifier) @_kind . (string_lit (template_literal) @owner) . (string_lit (template_literal) @variable)
  (#any-of? @_kind "resource" "data" "ephemeral" "source")) @definition))
(config_file (body (block . (identifier) @_kind . (string_lit (template_literal) @variable) . (block_start)
  (#not-match? @_kind "^(module|provider)$")) @definition))
(config_file (body (block . (identifier) @_kind . (string_lit (template_literal) @module) (#eq? @_kind "module")) @definition))
(config_file (body (block . (identifier) @_kind (body (attribute . (identifier) @variable) @definition) (#eq? @_kind "locals"))))

(attribute . (identifier) @_source (expression (literal_value (string_lit (template_literal) @import))) (#eq? @_source "source"))

; `var.NAME`, `bucket.NAME.id`, `data.bucket.NAME.id` and `module.NAME.OUTPUT`
((variable_expr) @_root . (get_attr (identifier) @reference) (#not-match? @_root "^(data|each|count|path|self|terraform)$"))
((variable_expr) @_root . (get_attr) . (get_attr (identifier) @reference) (#any-of? @_root "data" "module"))

(comment) @comment
(template_literal) @literal
