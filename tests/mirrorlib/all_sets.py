"""The sets that `tests/mirror fill` knows. A part that two sets share is fetched once."""

from . import (
    sets,
    sets_cluster,
    sets_extensions,
    sets_faulty,
    sets_frameworks,
    sets_native,
    sets_old_sdists,
    sets_research,
)

SETS = {
    "quick": (*sets.QUICK, *sets_extensions.BUILDERS),
    "flagship": sets.FLAGSHIP,
    "wheels": sets.WHEELS,
    "current": sets.CURRENT,
    "image": sets.IMAGE,
    "nvcc": (sets.DEBIAN_NVCC,),
    "projects": sets.PROJECTS,
    "editors": sets.EDITORS,
    **sets_cluster.SETS,
    **sets_extensions.SETS,
    **sets_faulty.SETS,
    **sets_frameworks.SETS,
    **sets_native.SETS,
    **sets_research.SETS,
    **sets_old_sdists.SETS,
}
