"""The search for groups, defined on any columns, in which a harm is concentrated."""
