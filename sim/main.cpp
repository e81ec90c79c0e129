#include "sim/cli/command_line.h"

int main(int argc, char** argv) {
  return flitsim::run_command_line(flitsim::standard_registry(), argc, argv);
}
