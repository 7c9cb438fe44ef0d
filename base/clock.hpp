#pragma once

#include "base/waiting.hpp"
