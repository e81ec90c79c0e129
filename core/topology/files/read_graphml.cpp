// Boost's GraphML reader drops the vertices' ids, which are the names that users know them by.

#include <expat.h>
#include <fmt/core.h>

#include <array>
#include <exception>
#include <fstream>
#include <unordered_set>

#include "core/config/number.h"
#include "core/read.h"
#include "core/topology/files/graph_builder.h"
#include "core/topology/files/graph_file.h"

namespace flitsim {
namespace {

using Attributes = GraphBuilder::Attributes;

constexpr char kSeparator = '\n';
constexpr std::size_t kMostDepth = 64;

struct Element {
  std::string name;
  Attributes attributes;
  /// Its <data>, by the keys' names.
  Attributes data = {};
};

class GraphMlReader {
 public:
  explicit GraphMlReader(GraphBuilder& builder) : builder_(builder) {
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
        [](void* self, const char* /*name*/) {
          guarded(self, [&](GraphMlReader& reader) { reader.close(); });
        });
    XML_SetCharacterDataHandler(parser_.get(), [](void* self, const char* text, int size) {
      guarded(self, [&](GraphMlReader& reader) {
        if (reader.skipped_ == 0) reader.text_.append(text, size);
      });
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
    throw InputError({builder_.place().source, line()}, why);
  }

  const std::string& required(Element& element, const char* attribute) const {
    const std::string& text = element.attributes[attribute];
    if (text.empty()) refuse(fmt::format("the {} lacks its '{}'", element.name, attribute));
    return text;
  }

  Value setting(Element& element, const char* attribute) const {
    return Value::scalar(element.attributes[attribute],
                         {builder_.place().source, line(), attribute});
  }

  /// `name` is the namespace, if there is one, then `kSeparator` and the local name.
  void open(std::string_view name, Attributes attributes) {
    const std::size_t local = name.find(kSeparator) + 1;
    if (open_.empty()) namespace_ = name.substr(0, local);
    // Editors such as yEd keep their own elements inside <data>.
    if (skipped_ > 0 || name.substr(0, local) != namespace_ ||
        (!open_.empty() && open_.back().name == "data")) {
      ++skipped_;
      return;
    }
    if (open_.size() == kMostDepth) refuse("elements are nested past the limit of 64 levels");
    text_.clear();
    Element& element =
        open_.emplace_back(Element{std::string(name.substr(local)), std::move(attributes)});
    if (element.name == "graph") {
      if (++graphs_ > 1) refuse("expected one graph, but found a second or a nested one");
      directed_ = element.attributes.contains("edgedefault") &&
                  read_choice(setting(element, "edgedefault"), {"undirected", "directed"}) == 1;
    } else if (element.name == "hyperedge") {
      refuse("a hyperedge is not a link. Write a bus as edges with the same 'medium'");
    } else if (element.name == "key") {
      key_names_[required(element, "id")] =
          required(element, element.attributes["attr.name"].empty() ? "id" : "attr.name");
    } else if (element.name == "node" || element.name == "edge") {
      element.data = defaults_[element.name];
    }
  }

  void close() {
    if (skipped_ > 0) {
      --skipped_;
      return;
    }
    Element element = std::move(open_.back());
    open_.pop_back();
    if (open_.empty()) return;
    Element& parent = open_.back();
    if (element.name == "data") {
      const std::string& key = required(element, "key");
      const std::string& name = key_names_.try_emplace(key, key).first->second;
      parent.data[name] = trimmed(text_);
      if (parent.name != "node" && parent.name != "edge") builder_.ignore(name);
    } else if (element.name == "default" && parent.name == "key") {
      set_default(parent);
    } else if (element.name == "node") {
      const std::string& id = required(element, "id");
      if (!declared_.insert(builder_.vertex(id)).second) {
        refuse(fmt::format("two nodes have the id '{}'", Value::scalar(id).show()));
      }
      builder_.described_vertex(id, element.data, line());
    } else if (element.name == "edge") {
      const std::uint32_t from = builder_.vertex(required(element, "source"));
      const std::uint32_t to = builder_.vertex(required(element, "target"));
      const bool directed = element.attributes.contains("directed")
                                ? read_flag(setting(element, "directed"))
                                : directed_;
      builder_.described_edge(from, to, directed, element.data, line());
    }
  }

  /// A key is for all kinds of element unless it names one.
  void set_default(Element& key) {
    const std::string& name = key_names_[key.attributes["id"]];
    const std::string& domain = key.attributes["for"];
    for (const char* kind : {"node", "edge"}) {
      if (domain == kind || domain == "all" || domain.empty()) {
        defaults_[kind][name] = trimmed(text_);
      }
    }
  }

  GraphBuilder& builder_;
  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_{
      XML_ParserCreateNS(nullptr, kSeparator), XML_ParserFree};
  std::exception_ptr failure_;
  std::string namespace_;
  std::vector<Element> open_;
  /// How deep the parser is inside elements that are not GraphML's.
  std::size_t skipped_ = 0;
  std::string text_;
  int graphs_ = 0;
  bool directed_ = false;
  Attributes key_names_;
  /// By kind of element.
  std::map<std::string, Attributes> defaults_;
  std::unordered_set<std::uint32_t> declared_;
};

}  // namespace

void read_graphml(const std::filesystem::path& file, GraphBuilder& builder) {
  std::ifstream stream(file, std::ios::binary);
  GraphMlReader(builder).read(stream);
}

}  // namespace flitsim
