; Lower-case tags are HTML elements.
(jsx_opening_element name: (_) @call.function (#match? @call.function "^[A-Z]|\\.")) @call
(jsx_self_closing_element name: (_) @call.function (#match? @call.function "^[A-Z]|\\.")) @call
(jsx_opening_element name: (identifier) @label (#match? @label "^[a-z]"))
(jsx_self_closing_element name: (identifier) @label (#match? @label "^[a-z]"))
(jsx_closing_element name: [(identifier) @label (member_expression object: (_) @label property: (_) @label)])
