#pragma once

#include "base/write.hpp"
