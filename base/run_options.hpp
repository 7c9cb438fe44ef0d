#pragma once

#include "base/command_line.hpp"
