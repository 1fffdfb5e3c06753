#include "formats/python/requirement.h"
