(class_heritage (_) @supertype)
(formal_parameters (_) @bind @parameter)
(field_definition property: [(property_identifier) (private_property_identifier)] @bind value: (_)? @bind.value)
