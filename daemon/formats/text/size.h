#include "formats/text/units.h"
