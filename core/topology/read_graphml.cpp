// Boost's GraphML reader drops the vertices' ids, which are the names that users know them by.

#include <expat.h>
#include <fmt/core.h>

#include <array>
#include <exception>
#include <fstream>

#include "core/number.h"
#include "core/topology/graph_file.h"

namespace flitsim {
namespace {

using Attributes = GraphDraft::Attributes;

class GraphMlReader {
 public:
  explicit GraphMlReader(GraphDraft& draft) : draft_(draft) {
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(
        parser_.get(),
        [](void* self, const char* name, const char** pairs) {
          guarded(self, [&](GraphMlReader& reader) {
            Attributes attributes;
            for (; *pairs != nullptr; pairs += 2) attributes[pairs[0]] = pairs[1];
            reader.open(name, std::move(attributes));
          });
        },
        [](void* self, const char* name) {
          guarded(self, [&](GraphMlReader& reader) { reader.close(name); });
        });
    XML_SetCharacterDataHandler(parser_.get(), [](void* self, const char* text, int size) {
      guarded(self, [&](GraphMlReader& reader) { reader.text_.append(text, size); });
    });
  }

  void read(std::istream& stream) {
    std::array<char, 1U << 16U> block{};
    while (stream) {
      stream.read(block.data(), block.size());
      const auto status =
          XML_Parse(parser_.get(), block.data(), static_cast<int>(stream.gcount()), stream ? 0 : 1);
      if (failure_) std::rethrow_exception(failure_);
      if (status != XML_STATUS_OK)
        refuse(fmt::format("this is not valid XML: {}",
                           XML_ErrorString(XML_GetErrorCode(parser_.get()))));
    }
  }

 private:
  /// An exception must not pass through the parser, which is C.
  template <class Handler>
  static void guarded(void* self, Handler handle) {
    auto& reader = *static_cast<GraphMlReader*>(self);
    try {
      if (!reader.failure_) handle(reader);
    } catch (...) {
      reader.failure_ = std::current_exception();
    }
  }

  int line() const { return static_cast<int>(XML_GetCurrentLineNumber(parser_.get())); }
  [[noreturn]] void refuse(const std::string& why) const {
    throw InputError({draft_.place().source, line()}, why);
  }

  std::string required(const char* attribute) {
    if (element_[attribute].empty()) refuse(fmt::format("the element lacks its '{}'", attribute));
    return element_[attribute];
  }

  void open(std::string_view name, Attributes attributes) {
    text_.clear();
    if (name == "graph") {
      if (++graphs_ > 1) refuse("expected one graph, but found a second or a nested one");
      directed_ = attributes["edgedefault"] == "directed";
    } else if (name == "hyperedge") {
      refuse("a hyperedge is not a link. Write a bus as edges with the same 'medium'");
    } else if (name == "data") {
      const auto known = key_names_.find(attributes["key"]);
      data_name_ = known == key_names_.end() ? attributes["key"] : known->second;
    } else if (name == "key" || name == "node" || name == "edge") {
      element_ = std::move(attributes);
      data_ = name == "node" ? node_defaults_ : edge_defaults_;
      if (name == "key")
        key_names_[required("id")] = required(element_["attr.name"].empty() ? "id" : "attr.name");
    }
  }

  void close(std::string_view name) {
    if (name == "data") {
      data_[data_name_] = trimmed(text_);
    } else if (name == "default") {
      (element_["for"] == "node" ? node_defaults_ : edge_defaults_)[key_names_[element_["id"]]] =
          trimmed(text_);
    } else if (name == "node") {
      draft_.described_vertex(required("id"), data_);
    } else if (name == "edge") {
      const std::uint32_t from = draft_.vertex(required("source"));
      const bool directed =
          element_.contains("directed") ? element_["directed"] == "true" : directed_;
      draft_.described_edge(from, draft_.vertex(required("target")), directed, data_, line());
    }
  }

  GraphDraft& draft_;
  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_{XML_ParserCreate(nullptr),
                                                                       XML_ParserFree};
  std::exception_ptr failure_;
  int graphs_ = 0;
  bool directed_ = false;
  Attributes key_names_;
  Attributes node_defaults_;
  Attributes edge_defaults_;
  /// The XML attributes of the open key, node or edge, and its data by name.
  Attributes element_;
  Attributes data_;
  std::string data_name_;
  std::string text_;
};

}  // namespace

void read_graphml(const std::filesystem::path& file, GraphDraft& draft) {
  std::ifstream stream(file, std::ios::binary);
  GraphMlReader(draft).read(stream);
}

}  // namespace flitsim
