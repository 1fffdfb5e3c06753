#include "build/wheel_build.h"
