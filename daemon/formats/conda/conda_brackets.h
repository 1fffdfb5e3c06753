#include "formats/conda/conda_spec.h"
