#include "build/editable.h"
