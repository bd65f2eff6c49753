-- What is put before a query and before a document, for a model that is trained with such words. Vectors made with and
-- without them don't compare, so they are of different models.
ALTER TABLE pgrecall.models
    ADD prefixes text[] NOT NULL DEFAULT '{"",""}' CHECK (cardinality(prefixes) = 2),
    DROP CONSTRAINT models_provider_name_dimensions_key,
    ADD UNIQUE (provider, name, dimensions, prefixes);
