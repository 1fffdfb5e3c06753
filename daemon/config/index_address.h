/* What the address of a Python index says about it, with no request. Any thread may call. */
#pragma once

#include "config/settings.h"

/* Whether both name one index or page, whatever their logins and final slashes. */
bool index_is_same(const char *url, const char *other);
/* The public index that envd was built with, where anybody can publish under any free name. */
bool index_is_default(const char *url);
/* One of PyTorch's, on its own host or below the `torch-index` setting. */
bool index_is_pytorchs(const struct settings *settings, const char *url);
/* A mirror of PyTorch's is usually named like this, but so may a lab's own index be. */
bool index_is_named_like_pytorchs(const char *url);
/* The `public-index` setting lists it. */
bool index_is_declared_public(const struct settings *settings, const char *url);
/* The default index, PyTorch's, NVIDIA's or a declared one. Any other may be private. */
bool index_is_public(const struct settings *settings, const char *url);
/* A public index that no longer exists, and that many machines' settings still name. */
bool index_is_retired(const char *url);

/* Whether it is the name of one of PyTorch's folders of builds, such as "cu118" or "cpu". */
bool is_torch_variant(const char *name);
