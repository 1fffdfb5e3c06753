def old_functions():
    import pkg_resources

    requirements = pkg_resources.parse_requirements("a>=1.0  # why\n\nb[c]")
    return [
        pkg_resources.parse_version("1.10") > pkg_resources.parse_version("1.9"),
        [(each.project_name, each.specs, each.extras) for each in requirements],
        pkg_resources.get_distribution("setuptools").project_name,
        pkg_resources.resource_exists("json", "decoder.py"),
    ]
