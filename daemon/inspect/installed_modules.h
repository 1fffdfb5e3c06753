#include "inspect/environment.h"
