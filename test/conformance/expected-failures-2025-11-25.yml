# Every scenario that the revision requires passes.
#
# The suite also runs some that it does not score. Of those, json-schema-2020-12 fails, and has no
# fixture: it wants `$defs` kept in an input schema, and the Box inlines them, as some clients drop them.
server: []
