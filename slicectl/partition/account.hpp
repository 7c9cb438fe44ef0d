#pragma once

#include "slicectl/partition/division.hpp"

namespace sliceprobe {

/// What `apply` says of a run.
struct Account {
    std::string state;                 ///< One word, for programs.
    std::string summary;               ///< The same as a sentence.
    std::vector<std::string> changes;  ///< Those that were made, or in a dry run would be.
    std::vector<std::string> notes;    ///< What is left to the administrator.
    std::vector<std::string> warnings;
    std::vector<std::string> errors;
    bool dry_run = false;
    int exit_status = 0;
};

Account account_of_dry_run(const Intent& intent);
Account account_of(const Intent& intent, const WorkOutcome& outcome);

/// Without the errors, or the summary of a failure, which go to standard error.
std::string as_text(const Account& account);
std::string as_json(const Account& account);

}  // namespace sliceprobe
