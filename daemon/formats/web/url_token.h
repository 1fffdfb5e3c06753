#include "formats/web/url.h"
