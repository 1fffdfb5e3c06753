def old_as_in_clip():
    from pkg_resources import packaging

    return packaging.version.parse("2.7.0+cu128") > packaging.version.parse("1.7.1")
