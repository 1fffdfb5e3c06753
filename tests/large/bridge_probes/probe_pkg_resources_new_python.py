from probe_pkg_resources import old_functions  # noqa: F401
